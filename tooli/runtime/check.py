"""Checks a JSON value against a JSON Schema.

It knows the keywords that type hints produce and passes over the rest. The `jsonschema` package takes
longer to import than a whole call may last.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

from tooli.errors import did_you_mean, nearest

Schema = dict[str, Any]

PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
NOUNS = {
    "string": "text",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
_BOUNDS = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "exclusiveMinimum": (operator.gt, "more than"),
    "exclusiveMaximum": (operator.lt, "less than"),
}
_SIZES = {
    "minLength": (str, operator.ge, "at least {} characters"),
    "maxLength": (str, operator.le, "at most {} characters"),
    "minItems": (list, operator.ge, "at least {} items"),
    "maxItems": (list, operator.le, "at most {} items"),
}


class Mismatch(ValueError):
    """A value does not fit. `path` leads from the whole value to the part at fault."""

    def __init__(self, problem: str, *path: str | int, fix: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.path = path
        self.fix = fix

    def __str__(self) -> str:
        return f"{format_path(self.path)}: {self.problem}" if self.path else self.problem

    def under(self, step: str | int) -> Mismatch:
        """The same mismatch, as seen from the enclosing list or object."""
        return Mismatch(self.problem, step, *self.path, fix=self.fix)


def format_path(path: Iterable[str | int]) -> str:
    """`("actions", 0, "name")` as `actions[0].name`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).removeprefix(".")


def expected(what: str, value: object) -> Mismatch:
    """The usual complaint. The value is shown whole, so that masking can still find a secret in it."""
    import json

    shown = json.dumps(value, ensure_ascii=False, default=str)
    return Mismatch(f"expected {what}, got {shown if len(shown) <= 200 else 'a longer value'}")


def check(value: Any, schema: Schema | bool, definitions: Schema | None = None) -> None:
    """Raise `Mismatch` for the first way in which `value` breaks `schema`."""
    if isinstance(schema, bool):
        if not schema:
            raise Mismatch("is not allowed")
        return
    definitions = schema.get("$defs", definitions)
    for keyword in schema:
        if rule := _RULES.get(keyword):
            rule(value, schema, keyword, definitions)


def fits(value: Any, schema: Schema, definitions: Schema | None = None) -> bool:
    """Whether `check` passes."""
    try:
        check(value, schema, definitions)
    except Mismatch:
        return False
    return True


def alternatives(schema: Schema) -> list[Schema]:
    """The members of a union, or the schema alone. A member that is only `true` is the empty schema."""
    if members := schema.get("anyOf") or schema.get("oneOf"):
        return [
            each for member in members for each in alternatives(member if isinstance(member, dict) else {})
        ]
    if isinstance(schema.get("type"), list):
        return [{**schema, "type": name} for name in schema["type"]]
    return [schema]


def without_null(schema: Schema) -> Schema:
    """The `X` of an optional `X`; any other schema as it is."""
    if isinstance(schema.get("type"), str) and "anyOf" not in schema and "oneOf" not in schema:
        return schema
    members = [member for member in alternatives(schema) if member.get("type") != "null"]
    return members[0] if len(members) == 1 else schema


def item_schema(schema: Schema) -> Schema:
    """The schema of a list's items, where one describes them all; else the value's own. Null is set aside."""
    shape = without_null(schema)
    return without_null(shape["items"]) if isinstance(shape.get("items"), dict) else shape


def _type(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    if "enum" in schema:  # The choices tell more than their type.
        return
    names = schema["type"]
    names = (names,) if isinstance(names, str) else names
    for name in names:
        if type(value) in PYTHON_TYPES.get(name, ()):
            return
    if not ("integer" in names and type(value) is float and value.is_integer()):
        raise expected(" or ".join(NOUNS.get(name, name) for name in names), value)


def _choice(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    choices = schema["enum"] if keyword == "enum" else [schema["const"]]
    # In Python True == 1, and in JSON it is not.
    if not any(value == each and isinstance(value, bool) == isinstance(each, bool) for each in choices):
        names = [str(each) for each in choices]
        match = nearest(str(value), names)
        problem = expected(f"one of {', '.join(names)}", value).problem
        if match:
            raise Mismatch(f"{problem}. Did you mean '{match}'?", fix=f"Use '{match}'.")
        raise Mismatch(problem, fix=f"Use one of: {', '.join(names)}.")


def _bound(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    holds, words = _BOUNDS[keyword]
    if type(value) in (int, float) and not holds(value, schema[keyword]):
        raise expected(f"{words} {schema[keyword]}", value)


def _size(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    kind, holds, words = _SIZES[keyword]
    if isinstance(value, kind) and not holds(len(value), schema[keyword]):
        raise expected(words.format(schema[keyword]), value)


def _multiple(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    if type(value) in (int, float) and round(value / schema[keyword], 9) % 1:
        raise expected(f"a multiple of {schema[keyword]}", value)


def _pattern(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    import re

    if isinstance(value, str) and not re.search(schema["pattern"], value):
        raise expected(f"text that matches {schema['pattern']}", value)


def _required(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    if isinstance(value, dict):
        for name in schema["required"]:
            if name not in value:
                raise Mismatch("is required", name)


def _properties(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    if isinstance(value, dict):
        for name, part in schema["properties"].items():
            if name in value:
                _check_part(name, value[name], part, definitions)


def _other_properties(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    if not isinstance(value, dict) or schema[keyword] is True or "patternProperties" in schema:
        return
    known = schema.get("properties", {})
    for name in value:
        if name not in known:
            if schema[keyword] is False:
                raise Mismatch(f"is not a known field.{did_you_mean(name, known)}", name)
            _check_part(name, value[name], schema[keyword], definitions)


def _leading_items(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    if isinstance(value, list):
        for index, (item, part) in enumerate(zip(value, schema[keyword], strict=False)):
            _check_part(index, item, part, definitions)


def _items(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    if isinstance(schema["items"], list):  # The older drafts' spelling of prefixItems.
        _leading_items(value, schema, keyword, definitions)
    elif isinstance(value, list):
        for index in range(len(schema.get("prefixItems", ())), len(value)):
            _check_part(index, value[index], schema["items"], definitions)


def _union(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    if not any(fits(value, member, definitions) for member in schema[keyword]):
        # The member of the value's own kind explains best what is wrong.
        for member in alternatives(schema):
            if "type" not in member or type(value) in PYTHON_TYPES.get(member["type"], ()):
                check(value, member, definitions)
        kinds = (NOUNS.get(member.get("type", ""), "another value") for member in alternatives(schema))
        raise expected(" or ".join(dict.fromkeys(kinds)), value)


def _all_of(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    for member in schema["allOf"]:
        check(value, member, definitions)


def _reference(value: Any, schema: Schema, keyword: str, definitions: Schema | None) -> None:
    name = schema["$ref"].removeprefix("#/$defs/")
    check(value, (definitions or {}).get(name, True), definitions)


def _check_part(step: str | int, value: Any, schema: Schema | bool, definitions: Schema | None) -> None:
    try:
        check(value, schema, definitions)
    except Mismatch as mismatch:
        raise mismatch.under(step) from None


_RULES: dict[str, Callable[[Any, Schema, str, Schema | None], None]] = {
    "type": _type,
    "enum": _choice,
    "const": _choice,
    **dict.fromkeys(_BOUNDS, _bound),
    **dict.fromkeys(_SIZES, _size),
    "multipleOf": _multiple,
    "pattern": _pattern,
    "required": _required,
    "properties": _properties,
    "additionalProperties": _other_properties,
    "prefixItems": _leading_items,
    "items": _items,
    "anyOf": _union,
    "oneOf": _union,
    "allOf": _all_of,
    "$ref": _reference,
}
