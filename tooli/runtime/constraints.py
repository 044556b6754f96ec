"""Applies what pydantic's `Field` and `annotated_types` say about a value."""

from __future__ import annotations

from typing import Any

from tooli.runtime.check import Schema, check, without_null
from tooli.runtime.types import Builder, ValueType

_CONSTRAINTS = {
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
    "pattern": "pattern",
    "min_length": "minLength",
    "max_length": "maxLength",
}


def constrained(value_type: ValueType, metadata: list[Any]) -> ValueType:
    """The type with the constraints and description in its metadata."""
    schema = dict(value_type.schema)
    is_list = without_null(schema).get("type") == "array"
    for item in metadata:
        for attribute, keyword in _CONSTRAINTS.items():
            limit = getattr(item, attribute, None)
            if isinstance(limit, int | float | str):
                schema[keyword.replace("Length", "Items") if is_list else keyword] = limit
        if description := getattr(item, "description", None):
            schema["description"] = description
    if schema == value_type.schema:
        return value_type
    build = value_type.build
    if without_null(schema).get("format") == "decimal":
        build = within_limits(build, schema)
    return ValueType(schema, build, row=value_type.row)


def within_limits(build: Builder, schema: Schema) -> Builder:
    """Apply a schema's range to a decimal, which is text to the checker."""
    limits = {keyword: bound for keyword, bound in schema.items() if keyword.endswith("imum")}

    def build_in_range(value: Any) -> Any:
        number = build(value)
        if number is not None:
            check(float(number), limits)
        return number

    return build_in_range
