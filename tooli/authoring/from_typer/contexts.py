"""Rewrites what a program asks of its `typer.Context`."""

import libcst as cst
from libcst import metadata

from tooli.authoring import syntax
from tooli.authoring.from_typer.editing import Edit, quote
from tooli.authoring.from_typer.helpers import ABORTED

_KEPT = ("invoked_subcommand", "obj", "params")
_RESOURCE_METHODS = {"call_on_close": "callback", "with_resource": "enter_context"}
_REWRITTEN_CALLS = ("abort", "ensure_object")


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

    if name == "exit":
        return f"{edit.names.use('sys')}.exit"
    if name in _RESOURCE_METHODS:
        return f"{syntax.code(original.value)}.resources.{_RESOURCE_METHODS[name]}"
    if not (name in _REWRITTEN_CALLS and isinstance(edit.module.parent(original), cst.Call)):
        edit.module.to_do(original, f"tooli's context has no {quote(original)}.")
    return None


def call(edit: Edit, original: cst.Call, updated: cst.Call) -> cst.BaseExpression:
    """Any call that is not Typer's own. Of these, only two methods of a context change."""
    method = original.func
    if not (isinstance(method, cst.Attribute) and method.attr.value in _REWRITTEN_CALLS):
        return updated
    if not _is_context(edit, _parameter(edit, method.value)):
        return updated
    if method.attr.value == "abort":
        return cst.parse_expression(f"{edit.names.use('sys')}.exit({ABORTED})")
    return cst.Call(cst.Name(edit.names.stand_in("ensure_object")), [cst.Arg(method.value), *updated.args])


def _parameter(edit: Edit, node: cst.CSTNode) -> cst.Param | None:
    """The parameter that a name refers to."""
    scope = edit.module.scopes.get(node)
    if scope is None or not isinstance(node, cst.Name):
        return None
    bound = (each.node for each in scope[node.value] if isinstance(each, metadata.Assignment))
    return next((each for each in bound if isinstance(each, cst.Param)), None)


def _is_context(edit: Edit, param: cst.Param | None) -> bool:
    return param is not None and "typer.Context" in edit.module.meanings_in(param.annotation)
