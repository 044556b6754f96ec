"""Compiles an annotation, once, to a JSON Schema and to a builder of the Python value."""

from __future__ import annotations

from collections import abc
from collections.abc import Callable, Iterable
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from tooli.runtime.check import PYTHON_TYPES, Mismatch, Schema, check, expected, fits
from tooli.runtime.jsonable import to_json
from tooli.runtime.markers import Argument, Option, ParamOptions
from tooli.runtime.output import Document

Builder = Callable[[Any], Any]

STREAMS = (
    abc.Iterator,
    abc.Iterable,
    abc.Generator,
    abc.AsyncIterator,
    abc.AsyncIterable,
    abc.AsyncGenerator,
)
_HOMES_OF_CONTAINERS = ("builtins", "collections.abc")
_SIMPLE: dict[Any, tuple[str, Builder | None]] = {
    str: ("string", None),
    int: ("integer", int),
    float: ("number", float),
    bool: ("boolean", None),
    NoneType: ("null", None),
    None: ("null", None),
}


def unchanged(value: Any) -> Any:
    return value


class ValueType:
    """A schema, and how to build the Python value from JSON that fits it.

    Args:
        row: For a list or a stream, the type of one item.
        from_json_text: A faster way from JSON text straight to the checked value, where there is one.
    """

    def __init__(
        self,
        schema: Schema,
        build: Builder = unchanged,
        *,
        row: ValueType | None = None,
        from_json_text: Builder | None = None,
    ) -> None:
        self.schema = schema
        self.build = build
        self.row = row
        self.from_json_text = from_json_text

    def convert(self, value: Any) -> Any:
        """Check a JSON value and build the Python one. Raises `Mismatch`."""
        try:
            check(value, self.schema)
            return self.build(value)
        except RecursionError:
            raise Mismatch("the value is nested too deeply") from None


def unwrap(annotation: Any) -> tuple[Any, list[Any]]:
    """The type behind `Annotated`, `type` aliases, `NewType` and `Required`, and the metadata on the way."""
    origin = get_origin(annotation)
    if origin is Annotated:
        inner, metadata = unwrap(annotation.__origin__)
        return inner, [*metadata, *annotation.__metadata__]
    if type(annotation).__name__ == "TypeAliasType":
        return unwrap(annotation.__value__)
    if type(origin).__name__ == "TypeAliasType":
        return unwrap(origin.__value__[get_args(annotation)])
    if hasattr(annotation, "__supertype__"):
        return unwrap(annotation.__supertype__)
    if getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly", "Final"):
        return unwrap(get_args(annotation)[0])
    return annotation, []


def union_members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else ()


class TypeCompiler:
    """Compiles one annotation. Raises `TypeError` for one that has no JSON form.

    Args:
        options: The keywords of its `Argument` or `Option`, which apply to the values inside it.
        output: Describe what is written, which for a model can differ from what is read.
    """

    def __init__(self, options: ParamOptions | None = None, *, output: bool = False) -> None:
        self.options: ParamOptions = options or {}
        self.output = output
        self.definitions: Schema = {}
        self.records: dict[Any, ValueType] = {}

    def compile(self, annotation: Any) -> ValueType:
        try:
            value_type = self.part(annotation)
        except RecursionError:  # A `type` alias that holds itself.
            from tooli.runtime.records import pydantic_type

            value_type = pydantic_type(self, annotation)
        if self.definitions:
            value_type.schema = {**value_type.schema, "$defs": self.definitions}
        return value_type

    def part(self, annotation: Any) -> ValueType:
        inner, metadata = unwrap(annotation)
        if all(isinstance(item, Argument | Option) for item in metadata):
            return self._bare(inner)
        from tooli.runtime.constraints import constrained

        # A pydantic Field keeps its constraints in a list of its own.
        metadata = [each for item in metadata for each in (item, *getattr(item, "metadata", ()))]
        validators = [item for item in metadata if hasattr(item, "__get_pydantic_core_schema__")]
        if validators:
            from tooli.runtime.records import pydantic_type

            return constrained(pydantic_type(self, Annotated[inner, *validators]), metadata)
        return constrained(self._bare(inner), metadata)

    def _bare(self, annotation: Any) -> ValueType:
        kind, arguments = get_origin(annotation) or annotation, get_args(annotation)
        if kind in (Any, object):
            return ValueType({})
        if kind in (Union, UnionType):
            return _union([self.part(member) for member in arguments])
        if kind is Literal:
            return self._choice(arguments)
        if getattr(kind, "__module__", "") in _HOMES_OF_CONTAINERS and kind not in _SIMPLE:
            from tooli.runtime.containers import container_type

            return container_type(self, kind, arguments) or self._single(annotation)
        return self._single(annotation)

    def _single(self, annotation: Any) -> ValueType:
        if (parser := self.options.get("parser")) and annotation is not NoneType:
            from tooli.runtime.scalars import guarded

            return ValueType({"type": "string"}, guarded(parser))
        if annotation is Document:
            return ValueType({"type": "string"})
        if annotation in _SIMPLE:
            name, build = _SIMPLE[annotation]
            limits = self.limits() if annotation in (int, float) else {}
            return ValueType({"type": name, **limits}, build or unchanged)
        if isinstance(annotation, type) and issubclass(annotation, Enum):
            return self._choice(annotation)
        if isinstance(annotation, type) and hasattr(annotation, "__fspath__"):
            return self._path(annotation)
        from tooli.runtime.records import record_type
        from tooli.runtime.scalars import scalar_type

        return scalar_type(self, annotation) or record_type(self, annotation)

    def limits(self) -> Schema:
        bounds = {"minimum": self.options.get("min"), "maximum": self.options.get("max")}
        return {keyword: bound for keyword, bound in bounds.items() if bound is not None}

    def _choice(self, choices: Iterable[Any]) -> ValueType:
        members = list(choices)
        values = to_json(members)
        schema: Schema = {"enum": values}
        for name, kinds in PYTHON_TYPES.items():
            if all(type(value) in kinds for value in values):
                schema = {"type": name, **schema}
                break
        if self.options.get("case_sensitive") is False:
            schema["x-ignore-case"] = True
        return ValueType(schema, lambda value: members[values.index(value)])

    def _path(self, kind: Any) -> ValueType:
        options = self.options

        def build(text: str) -> Any:
            from pathlib import Path

            path = Path(text)
            if options.get("exists") and not path.exists():
                raise Mismatch(f"'{text}' does not exist")
            if not options.get("dir_okay", True) and path.is_dir():
                raise Mismatch(f"'{text}' is a folder, not a file")
            if not options.get("file_okay", True) and path.is_file():
                raise Mismatch(f"'{text}' is a file, not a folder")
            path = path.resolve() if options.get("resolve_path") else path
            return path if isinstance(path, kind) else kind(path)

        return ValueType({"type": "string", "format": "path"}, build)


def _union(members: list[ValueType]) -> ValueType:
    def build(value: Any) -> Any:
        refusal = None
        for member in members:
            if fits(value, member.schema):
                try:
                    return member.build(value)
                except Mismatch as mismatch:
                    refusal = refusal or mismatch
        raise refusal or expected("another kind of value", value)

    row = next((member.row for member in members if member.row), None)
    return ValueType({"anyOf": [member.schema for member in members]}, build, row=row)
