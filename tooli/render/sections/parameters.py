"""Parameters, as a table or a list."""

from collections.abc import Iterator, Sequence

from tooli.render import types
from tooli.render.outline import Inline, List, Span, Strong, Table, bullets, joined, spans
from tooli.render.style import Detail, Style
from tooli.render.usage import value_word
from tooli.spec import schemas
from tooli.spec.arguments import placeholder
from tooli.spec.model import ParamSpec, Schema
from tooli.spec.text import first_sentence, sentence, shorten

_MAX_CHOICES = 20
_MAX_DEFAULT_LENGTH = 80


def parameter_table(params: Sequence[ParamSpec], style: Style) -> Table:
    """A row for each parameter. People get three columns, which still read well on a phone."""
    if style.for_people:
        rows = (
            (
                _names(param, with_value=False),
                _type(param),
                joined(" ", [_description(param, params, style), _need_or_default(param)]),
            )
            for param in params
        )
        return Table(("Parameter", "Type", "Description"), tuple(rows))
    return Table(
        ("Parameter", "Type", "Required", "Default", "Description"),
        tuple(
            (
                _names(param, with_value=param.arity != 1),
                _type(param),
                "Yes" if _is_required(param) else "No",
                _default(param),
                _description(param, params, style),
            )
            for param in params
        ),
    )


def parameter_list(params: Sequence[ParamSpec], style: Style) -> List:
    """What a signature cannot say about each parameter."""
    items = []
    for param in params:
        limits = types.limits(_value_schema(param))
        default = _default(param)
        facts = [
            _description(param, params, style),
            sentence(limits.capitalize()),
            default and ("Default ", default, "."),
        ]
        if text := joined(" ", facts):
            items.append((_names(param, with_value=False), ": ", text))
    return bullets(items)


def _names(param: ParamSpec, *, with_value: bool) -> Inline:
    if param.kind == "argument":
        return Span(placeholder(param))
    if not param.flags:
        return Span(param.envvar or param.name)
    first = (
        f"{param.flags[0]} {value_word(param)}" if with_value and param.kind == "option" else param.flags[0]
    )
    return joined(" / ", [spans([first, *param.flags[1:]]), spans(param.negative_flags)])


def _value_schema(param: ParamSpec) -> Schema:
    return schemas.without_null(schemas.expand(param.schema))


def _type(param: ParamSpec) -> Inline:
    if param.kind in ("flag", "count"):
        return "flag"
    if param.secret:
        return "secret"
    if param.stdin:
        return ("file or ", Span("-"))
    schema = _value_schema(param)
    if allowed := [types.as_typed(choice) for choice in types.choices(schema)]:
        more = len(allowed) - _MAX_CHOICES
        shown = spans(allowed[:_MAX_CHOICES])
        return (
            "one of " if not schemas.row_of(schema) else "any of ",
            shown,
            f" and {more:,} more" * (more > 0),
        )
    one_value = (schemas.row_of(schema) or schema) if param.repeated and param.arity == 1 else schema
    return joined(", ", [types.type_name(one_value), types.limits(schema)])


def _is_required(param: ParamSpec) -> bool:
    return param.required and not param.exclusive_group


def _default(param: ParamSpec) -> Inline:
    default = param.schema.get("default")
    is_off = param.kind in ("flag", "count") and not default
    if param.secret or is_off or default is None or default in ("", [], {}):
        return ""
    return Span(shorten(types.as_typed(default), _MAX_DEFAULT_LENGTH))


def _need_or_default(param: ParamSpec) -> Inline:
    if _is_required(param):
        return Strong("Required.")
    default = _default(param)
    return default and ("Default: ", default, ".")


def _description(param: ParamSpec, siblings: Sequence[ParamSpec], style: Style) -> Inline:
    text = param.help if style.detail >= Detail.FULL else first_sentence(param.help)
    notes = list(_notes(param, siblings))
    # A lone phrase in an agent's table needs no full stop.
    is_phrase = not notes and not style.for_people and style.detail > Detail.COMPACT
    return joined(" ", [text if is_phrase else sentence(text), *notes])


def _notes(param: ParamSpec, siblings: Sequence[ParamSpec]) -> Iterator[Inline]:
    if param.deprecated is not None:
        yield deprecation(param.deprecated)
    if param.secret:
        yield _secret_note(param)
    elif param.envvar:
        yield ("Or set ", Span(param.envvar), ".")
    if not param.secret:
        yield from _value_notes(param)
    if param.exclusive_group:
        others = (other for other in siblings if other.exclusive_group == param.exclusive_group)
        names = [
            other.flags[0] if other.flags else placeholder(other) for other in others if other is not param
        ]
        if names:
            yield ("Give exactly one of this and " if param.required else "Not with ", spans(names), ".")


def _value_notes(param: ParamSpec) -> Iterator[Inline]:
    schema = _value_schema(param)
    item = schemas.row_of(schema) or schema
    if param.kind == "argument" and (param.repeated or param.arity in ("+", "*")):
        yield "Takes several values."
    elif param.repeated or param.kind == "count":
        yield "Repeatable."
    if param.stdin:
        return
    if schemas.properties(item):
        yield ("As JSON: ", Span(types.shape(item if param.repeated else schema)), ".")
    elif schema.get("type") == "object" and param.repeated:
        yield ("As ", Span("KEY=VALUE"), ".")
    if isinstance(item.get("pattern"), str):
        yield ("Must match ", Span(item["pattern"]), ".")


def _secret_note(param: ParamSpec) -> Inline:
    if not param.flags:
        return "Read from the environment."
    return ("Name a file that holds it", (", or set ", Span(param.envvar)) if param.envvar else "", ".")


def deprecation(note: str) -> Inline:
    """That something is deprecated, with the author's note."""
    return joined(" ", [Strong("Deprecated."), sentence(note)])
