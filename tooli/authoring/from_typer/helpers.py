"""Rewrites Typer's helpers, exceptions and context to the standard library, rich and tooli."""

import re

import libcst as cst
import libcst.matchers as m
from libcst import metadata

from tooli.authoring import syntax
from tooli.authoring.from_typer.editing import Arguments, Edit, quote, same
from tooli.authoring.from_typer.markers import FILE_MODES
from tooli.authoring.scaffold import quoted

_IMPORTED = {
    "typer.Argument": "tooli.Argument",
    "typer.BadParameter": "tooli.errors.InputError",
    "typer.CallbackParam": "tooli.runtime.params.Param",
    "typer.Context": "tooli.Context",
    "typer.Option": "tooli.Option",
    "typer.Typer": "tooli.Tooli",
    "typer.format_filename": "os.fsdecode",
    "typer.get_terminal_size": "shutil.get_terminal_size",
    **{name: "typing.BinaryIO" if "b" in mode else "typing.TextIO" for name, mode in FILE_MODES.items()},
}
_STAND_INS = {
    **{f"typer.{name}": name for name in ("confirm", "echo", "get_app_dir", "prompt", "secho", "style")},
    "typer.progressbar": "ProgressBar",
}
_EXITS = ("typer.Abort", "typer.Exit")
_BAR_LOOKS = (
    "bar_template",
    "color",
    "empty_char",
    "fill_char",
    "info_sep",
    "item_show_func",
    "show_eta",
    "show_percent",
    "show_pos",
    "update_min_steps",
    "width",
)
_CONTEXT_ATTRIBUTES = ("invoked_subcommand", "obj", "params")
_RESOURCE_METHODS = {"call_on_close": "callback", "with_resource": "enter_context"}

_ABORTED = '"Aborted."'
_IS_TEXT = (
    m.FormattedString()
    | m.ConcatenatedString(left=~m.SimpleString(m.MatchRegex("(?is)r?b.*")))
    | m.SimpleString(~m.MatchRegex("(?is)r?b.*"))
    | m.Call(func=m.Name("str") | m.Attribute(m.SimpleString(), m.Name("format") | m.Name("join")))
)
_NEEDS_ECHO = re.compile(r"\bstyle\b|\\033|\\x1[bB]|\\u001[bB]|colorama|termcolor|subprocess|os\.system")
"""Where `print` differs: it keeps colour codes in a pipe, and may come out after a child's output."""


def reference(edit: Edit, node: cst.Name | cst.Attribute, meaning: str) -> str | None:
    """The code for one of Typer's names, if it has a counterpart."""
    parent = edit.module.parent(node)
    if meaning in _STAND_INS:
        return edit.names.stand_in(_STAND_INS[meaning])
    if meaning == "typer.CallbackParam":
        _check_callback_param(edit, node)
    if meaning in _IMPORTED:
        return edit.names.use(_IMPORTED[meaning])
    if meaning.startswith("typer.colors."):
        return quoted(meaning.removeprefix("typer.colors.").lower())
    if meaning not in _EXITS:
        return None
    if isinstance(parent, cst.Raise):
        _check_handlers(edit, node)
        return f"SystemExit({_ABORTED})" if meaning == "typer.Abort" else "SystemExit"
    if not _passes_it_on(edit, node):
        edit.module.to_do(
            node, f"{quote(node)} is now `SystemExit`, which is any exit, and has its status in `code`."
        )
    return "SystemExit"


def call(edit: Edit, original: cst.Call, updated: cst.Call, meaning: str) -> cst.BaseExpression | None:
    """The call of one of Typer's helpers, if it has a counterpart."""
    arguments = Arguments(edit, original, updated)
    match meaning.removeprefix("typer."):
        case "echo" if _prints_alike(edit, original):
            return _print(edit, arguments)
        case "Exit" | "Abort":
            _check_handlers(edit, original)
            status = arguments.take("code", or_first=True) if meaning == "typer.Exit" else None
            code = status or cst.parse_expression("0" if meaning == "typer.Exit" else _ABORTED)
            return arguments.call("SystemExit", [cst.Arg(code)])
        case "BadParameter":
            given = [cst.Arg(message)] if (message := arguments.take("message", or_first=True)) else []
            rest = arguments.translate({"param_hint": "field"}, ["ctx", "param"])
            return arguments.call(
                edit.names.use(_IMPORTED[meaning]), [*given, *filter(lambda each: each.keyword, rest)]
            )
        case "progressbar":
            kept = arguments.translate(same("iterable", "length", "label"), _BAR_LOOKS)
            return arguments.call(edit.names.stand_in("ProgressBar"), kept)
        case "prompt" | "confirm":
            _check_question(edit, original, meaning)
            arguments.take("show_choices")
            kept = arguments.translate(same(*arguments.keywords))
            return arguments.call(edit.names.stand_in(_STAND_INS[meaning]), kept)
        case "launch":
            edit.module.to_do(
                original, "This is now `webbrowser.open`: check that it opens the right program."
            )
            return arguments.call(f"{edit.names.use('webbrowser')}.open", arguments.translate(same("url")))
    function = original.func
    assert isinstance(function, cst.Name | cst.Attribute)
    name = reference(edit, function, meaning)
    return updated.with_changes(func=cst.parse_expression(name)) if name else None


def context_member(edit: Edit, original: cst.Attribute) -> str | None:
    """The code for an attribute of a `typer.Context`, if that must change."""
    if not _is_context(edit, original.value) or original.attr.value in _CONTEXT_ATTRIBUTES:
        return None
    context, member = syntax.code(original.value), original.attr.value
    if member == "resilient_parsing":
        return "False"  # Completion runs no callbacks.
    if member == "exit":
        return f"{edit.names.use('sys')}.exit"
    if member in _RESOURCE_METHODS:
        return f"{context}.resources.{_RESOURCE_METHODS[member]}"
    if not (member in ("abort", "ensure_object") and isinstance(edit.module.parent(original), cst.Call)):
        edit.module.to_do(original, f"tooli's context has no {quote(original)}.")
    return None


def context_call(edit: Edit, original: cst.Call, updated: cst.Call) -> cst.BaseExpression:
    """Any other call. Of these, only two methods of a `typer.Context` change."""
    method = original.func
    if not (isinstance(method, cst.Attribute) and _is_context(edit, method.value)):
        return updated
    if method.attr.value == "abort":
        return cst.parse_expression(f"{edit.names.use('sys')}.exit({_ABORTED})")
    if method.attr.value == "ensure_object":
        return cst.Call(
            cst.Name(edit.names.stand_in("ensure_object")), [cst.Arg(method.value), *updated.args]
        )
    return updated


def _is_context(edit: Edit, node: cst.CSTNode) -> bool:
    scope = edit.module.scopes.get(node)
    if scope is None or not isinstance(node, cst.Name):
        return False
    for binding in scope[node.value]:
        if isinstance(binding, metadata.Assignment) and isinstance(param := binding.node, cst.Param):
            names = edit.module.meanings_in(param.annotation)
            return "typer.Context" in names or (not names and node.value == "ctx")
    return False


def _prints_alike(edit: Edit, echo: cst.Call) -> bool:
    """Whether `print` gives the same output. It does not for None or bytes, so the message must be text."""
    message = syntax.argument(echo, "message", 0)
    switch = m.Arg(m.Name("True") | m.Name("False"), m.Name("err") | m.Name("nl"))
    is_plain = all(each.value is message or m.matches(each, switch) for each in echo.args)
    if not is_plain or edit.names.is_bound("print") or edit.module.program.mentions(_NEEDS_ECHO):
        return False
    while isinstance(message, cst.BinaryOperation):
        message = message.left
    return message is None or m.matches(message, _IS_TEXT)


def _print(edit: Edit, arguments: Arguments) -> cst.Call:
    message = arguments.take("message", or_first=True)
    printed = [cst.Arg(message)] if message else []
    if (newline := arguments.take("nl")) and syntax.code(newline) == "False":
        printed += [syntax.keyword("end", '""'), syntax.keyword("flush", "True")]
    if (to_stderr := arguments.take("err")) and syntax.code(to_stderr) == "True":
        printed.append(syntax.keyword("file", f"{edit.names.use('sys')}.stderr"))
    return arguments.call("print", printed)


def _check_question(edit: Edit, call: cst.Call, meaning: str) -> None:
    edit.module.note(
        call, "This reads its answer from stdin, as before. An option would serve agents better."
    )
    kind, default = syntax.argument(call, "type", 4), syntax.argument(call, "default", 1)
    is_switch = kind is None and default and syntax.code(default) in ("True", "False")
    if meaning == "typer.prompt" and (
        is_switch or (kind and syntax.code(kind) not in ("str", "int", "float", "Path"))
    ):
        edit.module.to_do(call, "The answer is now converted by calling its type: check that this suits it.")


def _check_callback_param(edit: Edit, annotation: cst.CSTNode) -> None:
    enclosing = edit.module.ancestors(annotation)
    function = next((node for node in enclosing if isinstance(node, cst.FunctionDef)), annotation)
    is_named = any(m.matches(node, m.Param(m.Name("param"))) for node in enclosing)
    if not is_named or m.findall(function, m.Attribute(m.Name("param"), ~m.Name("name"))):
        edit.module.to_do(
            annotation, "A callback gets this only as `param`, and only its `name` is as it was."
        )


def _passes_it_on(edit: Edit, node: cst.CSTNode) -> bool:
    """Whether the node is in an `except` that only raises again."""
    handler = m.ExceptHandler(body=m.IndentedBlock([m.SimpleStatementLine([m.Raise(exc=None)])]))
    return any(m.matches(each, handler) for each in edit.module.ancestors(node))


def _check_handlers(edit: Edit, node: cst.CSTNode) -> None:
    """Typer's exits are ordinary exceptions, and `SystemExit` is not."""
    enclosing = edit.module.ancestors(node)
    for statement in enclosing:
        if isinstance(statement, cst.Try) and statement.body in enclosing:
            kinds = (name for each in statement.handlers for name in edit.module.meanings_in(each.type))
            catching = (name for name in kinds if name in (*_EXITS, "Exception", "RuntimeError"))
            if (name := next(catching, None)) and name not in _EXITS:
                edit.module.to_do(node, f"`except {name}` used to catch this exit, and no longer does.")
