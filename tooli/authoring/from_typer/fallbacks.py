"""Where a value that was not typed comes from: a function, a prompt, or one of several variables.

tooli prompts only on a terminal and reads one variable, so each of these becomes a `default_factory`.
"""

import re
from dataclasses import dataclass

import libcst as cst
import libcst.matchers as m

from tooli.authoring import syntax
from tooli.authoring.from_typer.editing import Arguments, Edit, quote
from tooli.authoring.scaffold import quoted

_TEXT_TYPES = ("str", "pathlib.Path", "pydantic.SecretStr")
_WRAPPERS = ("typing.Annotated", "typing.Optional")
_CHECKS = {"min", "max", "ge", "gt", "le", "lt", "min_length", "max_length", "pattern", "exists", "parser"}
_STANDARD_FACTORY = re.compile(
    r"(datetime|getpass|os|pathlib|platform|socket|tempfile|time|uuid)\.(\w+\.)?"
    r"(cpu_count|cwd|get\w+|home|node|now|time|today|utcnow|uuid\d)"
)


@dataclass(frozen=True)
class Slot:
    """The parameter that a marker describes, as far as that is known where the marker stands."""

    name: str | None = None
    annotation: cst.BaseExpression | None = None
    default: cst.BaseExpression | None = None


def is_factory(edit: Edit, default: cst.BaseExpression | None) -> bool:
    """Whether a default is a function, which Typer calls for the value."""
    if default is None or isinstance(default, cst.Lambda):
        return default is not None
    meaning = edit.module.meaning(default)
    return meaning in edit.survey.functions or _STANDARD_FACTORY.fullmatch(meaning) is not None


def called(factory: cst.BaseExpression) -> cst.BaseExpression:
    """The value that a factory gives."""
    return factory.body if isinstance(factory, cst.Lambda) else cst.Call(factory)


def prompt(edit: Edit, call: cst.Call, arguments: Arguments, slot: Slot) -> list[cst.Arg]:
    """A factory that asks as Typer did, on a terminal and through a pipe."""
    asked = syntax.argument(call, "prompt")
    if asked is None or syntax.code(asked) == "False":
        return []
    kind = _plain_type(edit, slot.annotation)
    is_unnamed = syntax.code(asked) == "True"
    has_checks = arguments.keywords & {*_CHECKS, "default_factory"}
    if kind not in (*_TEXT_TYPES, "bool", "float", "int") or has_checks or (is_unnamed and not slot.name):
        edit.module.to_do(
            asked, "This now asks only on a terminal. A script that piped the answer must give the option."
        )
        return []

    edit.module.note(asked, "This reads its answer from stdin, as before, so documents show it as optional.")
    text = arguments.take("prompt") or asked
    settings = [
        cst.Arg(
            cst.SimpleString(quoted((slot.name or "").replace("_", " ").capitalize())) if is_unnamed else text
        )
    ]
    if slot.default or kind == "bool":
        settings.append(syntax.keyword("default", slot.default or "None"))
    if kind in ("float", "int"):
        settings.append(syntax.keyword("type", kind))
    for name in ("hide_input", "confirmation_prompt"):
        if (value := arguments.take(name)) and kind != "bool":
            settings.append(syntax.keyword(name, value))
    ask = cst.Name(edit.names.stand_in("confirm" if kind == "bool" else "prompt"))
    return [syntax.keyword("default_factory", cst.Lambda(cst.Parameters(), cst.Call(ask, settings)))]


def variables(edit: Edit, call: cst.Call, arguments: Arguments, slot: Slot) -> list[cst.Arg]:
    """For a list of environment variables: the first, and a factory that reads the others."""
    listed = syntax.argument(call, "envvar")
    if not isinstance(listed, cst.List | cst.Tuple) or not listed.elements:
        return []
    arguments.take("envvar")
    first, *others = (element.value for element in listed.elements)
    kept = [syntax.keyword("envvar", first)]
    is_free = not (syntax.argument(call, "prompt") or arguments.keywords & {*_CHECKS, "default_factory"})
    if others and is_free and slot.default and _plain_type(edit, slot.annotation) in _TEXT_TYPES:
        lookups = (f"{edit.names.use('os')}.getenv({syntax.code(name)})" for name in others)
        factory = f"lambda: {' or '.join(lookups)} or {syntax.code(slot.default)}"
        return [*kept, syntax.keyword("default_factory", f"({factory})" if "\n" in factory else factory)]
    if others:
        edit.module.to_do(listed, f"Of {quote(listed)}, only the first is read now.")
    return kept


def _plain_type(edit: Edit, annotation: cst.BaseExpression | None) -> str:
    """The type inside `Annotated`, `Optional` or `| None`."""
    if annotation is None:
        return "str"
    if isinstance(annotation, cst.BinaryOperation) and m.matches(annotation.right, m.Name("None")):
        return _plain_type(edit, annotation.left)
    if isinstance(annotation, cst.Subscript) and edit.module.meaning(annotation.value) in _WRAPPERS:
        return _plain_type(edit, cst.ensure_type(annotation.slice[0].slice, cst.Index).value)
    return edit.module.meaning(annotation)
