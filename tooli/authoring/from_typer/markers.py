"""Rewrites one `typer.Option(...)` or `typer.Argument(...)`."""

import re
from dataclasses import dataclass, replace

import libcst as cst
import libcst.matchers as m

from tooli.authoring import syntax
from tooli.authoring.from_typer import fallbacks
from tooli.authoring.from_typer.editing import Arguments, Edit, quote, same
from tooli.authoring.from_typer.fallbacks import Slot
from tooli.authoring.scaffold import quoted
from tooli.runtime.markers import ParamOptions

FILE_MODES = {
    "typer.FileText": "r",
    "typer.FileTextWrite": "w",
    "typer.FileBinaryRead": "rb",
    "typer.FileBinaryWrite": "wb",
}

_KEPT = {**same(*ParamOptions.__annotations__), "ge": "min", "le": "max"}
_CONSTRAINTS = ("gt", "lt", "min_length", "max_length", "pattern")
_COSMETIC = ("rich_help_panel", "show_choices", "show_envvar")
_NO_EFFECT = (
    "allow_dash=False",
    "clamp=False",
    "is_flag=True",
    "lazy=None",
    "prompt_required=True",
    "readable=False",
    "readable=True",
    "writable=False",
)
_FLAG = re.compile(r"(\s*/)?--?[A-Za-z]")
_RESERVED = re.compile(r"(?<![\w-])--(json|help|schema|agent-[\w-]+)(?![\w-])")


@dataclass(frozen=True)
class Marker:
    """A rewritten marker, and what tooli takes from other parts of the parameter."""

    call: cst.Call
    is_option: bool
    default: cst.BaseExpression | None = None
    constraints: cst.Call | None = None
    """A `pydantic.Field`, to stand beside it."""
    has_factory: bool = False
    """Whether the default was a function, which has moved into the marker."""


def convert(edit: Edit, original: cst.Call, updated: cst.Call, slot: Slot) -> Marker:
    arguments = Arguments(edit, original, updated)
    is_option = edit.module.meaning(original.func) == "typer.Option"
    default = arguments.take("default", or_first=default_of(edit, original) is not None)
    default = None if isinstance(default, cst.Ellipsis) else default
    is_computed = fallbacks.is_factory(edit, slot.default or default_of(edit, original))
    factory = (slot.default or default) if is_computed else None
    slot = replace(slot, default=fallbacks.called(factory) if factory else slot.default or default)
    mode = file_mode(edit, slot.annotation)

    extra = [
        *fallbacks.variables(edit, original, arguments, slot),
        *fallbacks.prompt(edit, original, arguments, slot),
        *_clamp(edit, original, arguments),
        *([opener(edit, mode, arguments)] if mode else []),
    ]
    if factory and not any(m.matches(each, m.Arg(keyword=m.Name("default_factory"))) for each in extra):
        extra.append(syntax.keyword("default_factory", factory))
    limits = [syntax.keyword(name, value) for name in _CONSTRAINTS if (value := arguments.take(name))]
    if isinstance(syntax.argument(original, "show_default"), cst.BaseString):
        edit.module.note(original, "Help no longer shows the text of `show_default`.")
        arguments.take("show_default")
        extra.append(syntax.keyword("show_default", "False"))
    edit.check_help(syntax.argument(original, "help"))

    no_effect = (*_NO_EFFECT, *([] if syntax.argument(original, "exists") else ["allow_dash=True"]))
    translated = arguments.translate(_KEPT, _COSMETIC, no_effect)
    kept = [*filter(None, (_respelled(edit, original, each) for each in translated)), *extra]
    return Marker(
        arguments.call(edit.names.use("tooli.Option" if is_option else "tooli.Argument"), kept),
        is_option,
        None if factory else default,
        cst.Call(cst.Name(edit.names.use("pydantic.Field")), limits) if limits else None,
        has_factory=factory is not None,
    )


def default_of(edit: Edit, call: cst.Call) -> cst.BaseExpression | None:
    """The default that a marker holds. Inside `Annotated`, its first argument is a flag instead."""
    first = syntax.argument(call, "default", 0)
    is_flag = isinstance(first, cst.SimpleString) and _FLAG.match(str(first.evaluated_value))
    parent = edit.module.parent(call) if edit.module.holds(call) else None
    if isinstance(parent, cst.Index) or (is_flag and not isinstance(parent, cst.Param)):
        return syntax.argument(call, "default")
    return first


def unreserved(edit: Edit, place: cst.CSTNode, flag: str) -> str:
    """A flag's declaration, with another spelling for any that tooli keeps for itself."""
    if found := _RESERVED.search(flag):
        edit.module.to_do(place, f"tooli reserves `{found[0]}`, so this option is now `--own-{found[1]}`.")
    return _RESERVED.sub(r"--own-\1", flag)


def file_mode(edit: Edit, annotation: cst.CSTNode | None) -> str | None:
    """How a parameter opens its file, if it has one of Typer's file types."""
    return next(filter(None, map(FILE_MODES.get, edit.module.meanings_in(annotation))), None)


def opener(edit: Edit, mode: str, arguments: Arguments | None = None) -> cst.Arg:
    """The `parser` keyword that opens a file."""
    given = {name: arguments and arguments.take(name) for name in ("mode", "encoding", "errors")}
    settings = [
        cst.Arg(given.pop("mode") or cst.SimpleString(quoted(mode))),
        *(syntax.keyword(name, value) for name, value in given.items() if value),
    ]
    return syntax.keyword("parser", cst.Call(cst.Name(edit.names.stand_in("file_opener")), settings))


def _respelled(edit: Edit, call: cst.Call, argument: cst.Arg) -> cst.Arg | None:
    """The argument, unless it declares a flag that tooli does not take as it is."""
    if argument.keyword or not isinstance(argument.value, cst.SimpleString):
        return argument
    flag = str(argument.value.evaluated_value)
    if flag.isidentifier():
        edit.module.note(call, f"{quote(argument)} is left out; the parameter's own name serves.")
        return None
    free = unreserved(edit, call, flag)
    return argument if free == flag else argument.with_changes(value=cst.SimpleString(quoted(free)))


def _clamp(edit: Edit, call: cst.Call, arguments: Arguments) -> list[cst.Arg]:
    """A callback that moves a number into its range, where `clamp` asks for that instead of an error."""
    clamp = syntax.argument(call, "clamp")
    if not (clamp and m.matches(clamp, m.Name("True"))) or "callback" in arguments.keywords:
        return []
    arguments.take("clamp")
    value = "value"
    for function, bounds in {"max": ("min", "ge"), "min": ("max", "le")}.items():
        for bound in filter(None, map(arguments.take, bounds)):
            value = f"{edit.names.builtin(function)}({value}, {syntax.code(bound)})"
    return [syntax.keyword("callback", f"lambda value: value if value is None else type(value)({value})")]
