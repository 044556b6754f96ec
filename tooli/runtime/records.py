"""Types with named fields.

Dataclasses and TypedDicts are compiled here, which spares a call the import of pydantic.
Models, and every other class that pydantic knows, go to pydantic.
"""

from __future__ import annotations

from operator import contains
from types import NoneType
from typing import TYPE_CHECKING, Any, get_type_hints

from tooli.runtime.check import Mismatch, Schema
from tooli.runtime.containers import build_part
from tooli.runtime.scalars import guarded
from tooli.runtime.types import Builder, ValueType, unchanged, union_members

if TYPE_CHECKING:
    from tooli.runtime.types import TypeCompiler


def record_type(compiler: TypeCompiler, kind: Any) -> ValueType:
    has_fields = hasattr(kind, "__dataclass_fields__") or hasattr(kind, "__required_keys__")
    if not (has_fields and isinstance(kind, type)) or hasattr(kind, "__pydantic_validator__"):
        return pydantic_type(compiler, kind)
    if kind in compiler.records:
        # The record holds itself, so its schema needs a name.
        enclosing = compiler.records[kind]
        compiler.definitions[kind.__name__] = enclosing.schema
        return ValueType({"$ref": f"#/$defs/{kind.__name__}"}, lambda value: enclosing.build(value))
    record = compiler.records[kind] = ValueType({"type": "object", "title": kind.__name__})
    outer_options, compiler.options = compiler.options, {}
    _add_fields(record, compiler, kind)
    compiler.options = outer_options
    del compiler.records[kind]
    return record


def _add_fields(record: ValueType, compiler: TypeCompiler, kind: Any) -> None:
    hints = get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    is_dataclass = hasattr(kind, "__dataclass_fields__")
    required = _dataclass_fields(kind, compiler.output) if is_dataclass else _keys(kind, hints)
    fields = {name: compiler.part(hints[name]) for name in required}
    record.schema["properties"] = {name: field.schema for name, field in fields.items()}
    record.schema["required"] = [name for name in fields if required[name]]
    to_build = {name: field for name, field in fields.items() if field.build is not unchanged}

    def build(given: dict[str, Any]) -> Any:
        values = {name: given[name] for name in fields if name in given}
        for name, field in to_build.items():
            if name in values:
                values[name] = build_part(name, field, values[name])
        return kind(**values) if is_dataclass else values

    record.build = guarded(build) if is_dataclass else build
    plain_types = [_plain_types(hints[name]) for name in fields]
    if all(plain_types) and not hasattr(kind, "__post_init__"):
        make = kind if is_dataclass else None
        record.convert = _with_shortcut(record.convert, list(fields), plain_types, make)  # type: ignore[assignment, method-assign]


def _plain_types(hint: Any) -> set[type]:
    """The types of a field whose values need neither checking nor building; else none."""
    members = set(union_members(hint) or [hint])
    return members if members <= {str, int, float, bool, NoneType} else set()


def _with_shortcut(convert: Builder, names: list[str], types: list[set[type]], dataclass: Any) -> Builder:
    """A row with just the right keys and types is taken as it is, which makes a long stream twice as fast."""

    def convert_quickly(row: Any) -> Any:
        if type(row) is dict and list(row) == names and all(map(contains, types, map(type, row.values()))):
            return dataclass(**row) if dataclass else row
        return convert(row)

    return convert_quickly


def _dataclass_fields(kind: Any, output: bool) -> dict[str, bool]:
    """Whether each field is required."""
    from dataclasses import MISSING, fields

    return {
        field.name: output or (field.default is MISSING and field.default_factory is MISSING)
        for field in fields(kind)
        if output or field.init
    }


def _keys(kind: Any, hints: dict[str, Any]) -> dict[str, bool]:
    """Whether each key is required. `__required_keys__` cannot see inside postponed annotations."""
    marks = {name: getattr(getattr(hint, "__origin__", None), "_name", None) for name, hint in hints.items()}
    return {
        name: mark == "Required" or (mark != "NotRequired" and name in kind.__required_keys__)
        for name, mark in marks.items()
    }


def pydantic_type(compiler: TypeCompiler, annotation: Any) -> ValueType:
    from pydantic import PydanticUserError, TypeAdapter, ValidationError

    try:
        adapter = TypeAdapter(annotation)
        schema = adapter.json_schema(mode="serialization" if compiler.output else "validation")
    except PydanticUserError:
        raise TypeError(f"{getattr(annotation, '__name__', annotation)} has no JSON form") from None

    def build(value: Any) -> Any:
        try:
            return adapter.validate_python(value, strict=False)
        except ValidationError as error:
            first = error.errors()[0]
            raise Mismatch(first["msg"], *first["loc"]) from None

    inlined = _inline(schema, schema.pop("$defs", {}), compiler.definitions)
    return ValueType(inlined, build, from_json_text=adapter.validator.validate_json)


def _inline(node: Any, definitions: Schema, recursive: Schema, within: tuple[str, ...] = ()) -> Any:
    """`node` with each reference replaced by its definition. Those that hold themselves go to `recursive`."""
    if isinstance(node, list):
        return [_inline(item, definitions, recursive, within) for item in node]
    if not isinstance(node, dict):
        return node
    if isinstance(node.get("$ref"), str):
        name = node["$ref"].removeprefix("#/$defs/")
        if name in within:
            recursive.setdefault(name, {})
            return node
        definition = _inline(definitions[name], definitions, recursive, (*within, name))
        if name in recursive:
            recursive[name] = definition
        return {**definition, **{key: value for key, value in node.items() if key != "$ref"}}
    return {key: _inline(value, definitions, recursive, within) for key, value in node.items()}
