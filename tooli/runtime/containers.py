"""Compiles tuples, lists, sets, streams and dicts."""

from __future__ import annotations

from collections import abc
from typing import Any

from tooli.runtime.check import Mismatch
from tooli.runtime.types import STREAMS, Builder, TypeCompiler, ValueType, unchanged
from tooli.runtime.words import from_word

_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Collection, *STREAMS)
_SETS = (set, frozenset, abc.Set, abc.MutableSet)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)


def container_type(compiler: TypeCompiler, kind: Any, arguments: tuple[Any, ...]) -> ValueType | None:
    """The type for `kind[arguments]`, if it is one of these."""
    if kind is tuple and arguments and arguments[-1] is not ...:
        return _tuple([compiler.part(argument) for argument in arguments])
    if kind is tuple or kind in _LISTS or kind in _SETS:
        return _collection(kind, compiler.part(arguments[0] if arguments else Any))
    if kind in _DICTS:
        key, item = arguments or (str, Any)
        return _mapping(compiler.part(key), compiler.part(item))
    return None


def build_part(step: str | int, value_type: ValueType, value: Any) -> Any:
    """Build one item or field, and name it in any `Mismatch`."""
    try:
        return value_type.build(value)
    except Mismatch as mismatch:
        raise mismatch.under(step) from None


def _tuple(parts: list[ValueType]) -> ValueType:
    size = len(parts)
    schema = {
        "type": "array",
        "prefixItems": [part.schema for part in parts],
        "minItems": size,
        "maxItems": size,
    }
    return ValueType(schema, lambda items: tuple(map(build_part, range(size), parts, items)))


def _collection(kind: Any, row: ValueType) -> ValueType:
    gather: Builder = list
    if kind in STREAMS:
        gather = iter
    elif kind in (tuple, *_SETS):
        gather = kind if kind in (tuple, frozenset) else set

    def build(items: list[Any]) -> Any:
        return gather([build_part(index, row, item) for index, item in enumerate(items)])

    return ValueType({"type": "array", **({"items": row.schema} if row.schema else {})}, build, row=row)


def _mapping(key: ValueType, item: ValueType) -> ValueType:
    schema = {"type": "object", **({"additionalProperties": item.schema} if item.schema else {})}
    if key.schema == {"type": "string"} and item.build is unchanged:
        return ValueType(schema)

    def build(entries: dict[str, Any]) -> dict[Any, Any]:
        return {
            key.convert(from_word(name, key.schema)): build_part(name, item, value)
            for name, value in entries.items()
        }

    return ValueType(schema, build)
