"""Rewrites what a program asks of its `typer.Context`."""

import libcst as cst
from libcst import metadata

from tooli.authoring import syntax
from tooli.authoring.from_typer import helpers
from tooli.authoring.from_typer.editing import Edit, quote

_KEPT = ("invoked_subcommand", "obj", "params")
_RESOURCE_METHODS = {"call_on_close": "callback", "with_resource": "enter_context"}
_EXITS = {"abort": "typer.Abort", "exit": "typer.Exit"}
_REWRITTEN_CALLS = (*_EXITS, "ensure_object")


def member(edit: Edit, original: cst.Attribute) -> str | None:
    """The code for an attribute of a context, if that must change."""
    name, param = original.attr.value, _parameter(edit, original.value)
    if param is None or name in _KEPT:
        return None
    if name == "resilient_parsing":
        return "False"  # Completion runs no callbacks.
    if not _is_context(edit, param):
        if param.name.value == "ctx" and param.annotation is None:
            edit.module.to_do(original, f"If this is the command's context, it has no {quote(original)} now.")
        return None

    if name in _RESOURCE_METHODS:
        return f"{syntax.code(original.value)}.resources.{_RESOURCE_METHODS[name]}"
    if not (name in _REWRITTEN_CALLS and isinstance(edit.module.parent(original), cst.Call)):
        edit.module.to_do(original, f"tooli's context has no {quote(original)}.")
    return None


def call(edit: Edit, original: cst.Call, updated: cst.Call) -> cst.BaseExpression:
    """Any call that is not Typer's own. Of these, only a few methods of a context change."""
    method = _method(edit, original)
    if method == "ensure_object":
        context = cst.ensure_type(original.func, cst.Attribute).value
        return cst.Call(cst.Name(edit.names.stand_in("ensure_object")), [cst.Arg(context), *updated.args])
    if method not in _EXITS:
        return updated
    if isinstance(edit.module.parent(original), cst.Expr | cst.Raise | cst.Return):
        status = [cst.Arg(each.value) for each in updated.args]
        return helpers.call(edit, original, updated.with_changes(args=status), _EXITS[method]) or updated
    edit.module.to_do(original, f"tooli's context has no {quote(original.func)}: raise `SystemExit`.")
    return updated


def is_exit(edit: Edit, value: cst.BaseExpression | None) -> bool:
    """Whether this is `ctx.exit()` or `ctx.abort()`, which `call` turns into an exception to raise."""
    return isinstance(value, cst.Call) and _method(edit, value) in _EXITS


def _method(edit: Edit, call: cst.Call) -> str:
    """The method's name, if the call is to a context."""
    method = call.func
    if isinstance(method, cst.Attribute) and _is_context(edit, _parameter(edit, method.value)):
        return method.attr.value
    return ""


def _parameter(edit: Edit, node: cst.CSTNode) -> cst.Param | None:
    """The parameter that a name refers to."""
    scope = edit.module.scopes.get(node)
    if scope is None or not isinstance(node, cst.Name):
        return None
    bound = (each.node for each in scope[node.value] if isinstance(each, metadata.Assignment))
    return next((each for each in bound if isinstance(each, cst.Param)), None)


def _is_context(edit: Edit, param: cst.Param | None) -> bool:
    return param is not None and "typer.Context" in edit.module.meanings_in(param.annotation)
