"""Rewrites a function's parameters to the `Annotated` style, with the flags and types that they had."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import libcst as cst
import libcst.matchers as m

from tooli.authoring import syntax
from tooli.authoring.from_typer import markers
from tooli.authoring.from_typer.editing import Edit, quote
from tooli.authoring.from_typer.fallbacks import Slot
from tooli.authoring.from_typer.markers import Marker
from tooli.authoring.scaffold import quoted
from tooli.runtime.params import dashed

_LITERAL_TYPES = {cst.Integer: "int", cst.Float: "float"}
_KEYWORD_CONSTANT = m.Name("True") | m.Name("False") | m.Name("None")


class Parameters:
    """Joins each marker, which is rewritten first, with its parameter."""

    def __init__(self, edit: Edit) -> None:
        self._edit = edit
        self._module = edit.module
        self._markers: dict[cst.CSTNode, Marker] = {}

    def marker(self, original: cst.Call, updated: cst.Call) -> cst.Call:
        """`typer.Option(...)` or `typer.Argument(...)`, wherever it stands."""
        parent = self._module.parent(original)
        slot = self._slot(original)
        marker = self._markers[original] = markers.convert(self._edit, original, updated, slot)

        is_shared = isinstance(parent, cst.Assign | cst.AnnAssign) and not marker.constraints
        if not (isinstance(parent, cst.Index | cst.Param) or is_shared):
            self._module.to_do(
                original, f"Put {quote(original)} inside `Annotated`, with its default and limits beside it."
            )
        return marker.call

    def annotated(self, original: cst.Subscript, updated: cst.Subscript) -> cst.Subscript:
        """`Annotated[...]`, with the constraints of any marker in it."""
        inside = (self._markers.get(getattr(each.slice, "value", each)) for each in original.slice)
        fields = [_element(marker.constraints) for marker in inside if marker and marker.constraints]
        return updated.with_changes(slice=[*updated.slice, *fields]) if fields else updated

    def signature(
        self, original: cst.Parameters, updated: cst.Parameters, role: str | None
    ) -> cst.Parameters:
        """All parameters, with a `*` before any that loses its default behind one that keeps its own."""

        def rewritten(old: Sequence[cst.Param], new: Sequence[cst.Param]) -> list[cst.Param]:
            return [self._parameter(*pair, role) for pair in zip(old, new, strict=True)]

        params = rewritten(original.params, updated.params)
        keyword_only = rewritten(original.kwonly_params, updated.kwonly_params)
        for index, (before, param) in enumerate(pairwise(params), 1):
            if before.default and not param.default:
                text = f"`{param.name.value}` and the parameters after it are now keyword-only."
                self._module.note(original.params[index], text)
                return updated.with_changes(
                    params=params[:index],
                    star_arg=_star_after(before),
                    kwonly_params=params[index:] + keyword_only,
                )
        return updated.with_changes(params=params, kwonly_params=keyword_only)

    def _parameter(self, original: cst.Param, updated: cst.Param, role: str | None) -> cst.Param:
        if role:
            self._check_dry_run(original, role)
        if role and isinstance(original.default, cst.Ellipsis):
            updated = _with_default(updated, None)
        nodes = m.findall(original.annotation, m.Call()) if original.annotation else []
        if marker := next(filter(None, map(self._markers.get, nodes)), None):
            respelled = self._with_flag(original, marker, original.default)
            updated = _with_default(updated, None) if marker.has_factory else updated
            return cst.ensure_type(updated.deep_replace(marker.call, respelled), cst.Param)
        if original.default and (marker := self._markers.get(original.default)):
            call = self._with_flag(original, marker, marker.default)
            return self._join(updated, call, marker)
        variable = self._module.meaning(original.default) if original.default else None
        if variable is not None and (shared := self._edit.survey.markers.get(variable)):
            return self._with_shared(original, updated, shared)
        return self._bare(original, updated) if role else updated

    def _check_dry_run(self, param: cst.Param, role: str) -> None:
        declares_flag = m.findall(param, m.SimpleString(m.MatchRegex(r".--dry-run\b.*")))
        if param.name.value != "dry_run" and not declares_flag:
            return
        self._module.note(param, "While `--dry-run` is given, tooli stops any attempt to change a file.")
        if role == "callback":
            self._module.to_do(param, "Give `supports_dry_run=True` to each command that heeds this option.")

    def _with_shared(self, original: cst.Param, updated: cst.Param, shared: cst.Call) -> cst.Param:
        """A parameter whose default is a variable that holds a marker."""
        assert updated.default
        if marker := self._markers.get(shared):
            return self._join(updated, updated.default, replace(marker, constraints=None))
        default = markers.default_of(self._edit, shared)
        if default and m.findall(default, m.Name() & ~_KEYWORD_CONSTANT):
            self._module.to_do(
                original, f"The default {quote(default)} comes from another module: import it."
            )
        required = isinstance(default, cst.Ellipsis)
        return self._join(updated, updated.default, Marker(shared, True, None if required else default))

    def _bare(self, original: cst.Param, updated: cst.Param) -> cst.Param:
        """A command's parameter without a marker. It gets one only where tooli would read it otherwise."""
        if original.annotation and m.findall(original.annotation, m.Name("Annotated")):
            return updated
        is_option = updated.default is not None
        mode = markers.file_mode(self._edit, original.annotation)
        call = cst.Call(cst.Name("_"), [markers.opener(self._edit, mode)] if mode else [])
        call = self._with_flag(original, Marker(call, is_option), updated.default)
        if not call.args:
            return updated
        name = self._edit.names.use("tooli.Option" if is_option else "tooli.Argument")
        return self._join(
            updated, call.with_changes(func=cst.Name(name)), Marker(call, is_option, updated.default)
        )

    def _with_flag(self, param: cst.Param, marker: Marker, default: cst.BaseExpression | None) -> cst.Call:
        """The marker, with the flag spelled out if tooli would derive another one than Typer did."""
        name = param.name.value
        declared = [syntax.code(each.value) for each in marker.call.args if not each.keyword]
        if not marker.is_option or any("--" in flag or flag[0] not in "'\"" for flag in declared):
            return marker.call

        flag = markers.unreserved(self._edit, param, f"--{name.replace('_', '-')}")
        is_on = default is not None and syntax.code(default) == "True"
        is_switch = is_on or "bool" in syntax.code(param.annotation.annotation if param.annotation else param)
        if flag == f"--{dashed(name)}" and not (is_switch and name.startswith("no_")):
            return marker.call
        declaration = cst.Arg(cst.SimpleString(quoted(f"{flag}/--no-{flag[2:]}" if is_switch else flag)))
        return syntax.with_arguments(marker.call, [declaration, *marker.call.args], self._edit.indent)

    def _join(self, param: cst.Param, mark: cst.BaseExpression, marker: Marker) -> cst.Param:
        """`name: Annotated[TYPE, mark] = DEFAULT`."""
        kind = param.annotation.annotation if param.annotation else cst.Name(_type_of(marker.default))
        parts = [_element(part) for part in (kind, mark, marker.constraints) if part]
        annotated = cst.Subscript(cst.Name(self._edit.names.use("typing.Annotated")), parts)
        return _with_default(param.with_changes(annotation=cst.Annotation(annotated)), marker.default)

    def _slot(self, marker: cst.Call) -> Slot:
        for node in self._module.ancestors(marker):
            if isinstance(node, cst.Param):
                annotation = node.annotation.annotation if node.annotation else None
                return Slot(node.name.value, annotation, None if node.default is marker else node.default)
        outermost = (
            node for node in reversed(self._module.ancestors(marker)) if isinstance(node, cst.Subscript)
        )
        return Slot(annotation=next(outermost, marker))


def _star_after(param: cst.Param) -> cst.ParamStar:
    """A `*` that is on a line of its own if the parameters are."""
    space = param.comma.whitespace_after if isinstance(param.comma, cst.Comma) else cst.SimpleWhitespace(" ")
    if isinstance(space, cst.ParenthesizedWhitespace):
        space = space.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
    return cst.ParamStar(cst.Comma(whitespace_after=space))


def _element(value: cst.BaseExpression) -> cst.SubscriptElement:
    return cst.SubscriptElement(cst.Index(value))


def _with_default(param: cst.Param, default: cst.BaseExpression | None) -> cst.Param:
    return param.with_changes(
        default=default, equal=cst.AssignEqual() if default else cst.MaybeSentinel.DEFAULT
    )


def _type_of(default: cst.BaseExpression | None) -> str:
    """The type of a parameter that has no annotation."""
    literal = default.expression if isinstance(default, cst.UnaryOperation) else default
    if literal and syntax.code(literal) in ("True", "False"):
        return "bool"
    return next((name for kind, name in _LITERAL_TYPES.items() if isinstance(literal, kind)), "str")
