"""The standard library's values that JSON writes as text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tooli.runtime.check import Mismatch, expected
from tooli.runtime.constraints import within_limits
from tooli.runtime.types import Builder, ValueType

if TYPE_CHECKING:
    from tooli.runtime.types import TypeCompiler

_MOMENTS = {
    "date": ("date", "a date such as 2031-12-24"),
    "time": ("time", "a time such as 18:30:00"),
    "datetime": ("date-time", "a date and time such as 2031-12-24T18:30:00"),
}


def scalar_type(compiler: TypeCompiler, kind: Any) -> ValueType | None:
    """The type for `kind`, if it is one of these. They are known by name, which saves importing them all."""
    match getattr(kind, "__module__", ""), getattr(kind, "__name__", ""):
        case "datetime", "datetime" if formats := compiler.options.get("formats"):
            return _formatted(kind, formats)
        case "datetime", name if name in _MOMENTS:
            format, what = _MOMENTS[name]
            return ValueType({"type": "string", "format": format}, guarded(kind.fromisoformat, what))
        case "uuid", "UUID":
            return ValueType({"type": "string", "format": "uuid"}, guarded(kind, "a UUID"))
        case "decimal", "Decimal":
            return _decimal(compiler, kind)
        case "builtins", "bytes" if compiler.output:
            return ValueType({"type": "string", "contentEncoding": "base64"})
        case "builtins", "bytes":
            return ValueType({"type": "string"}, lambda text: text.encode(errors="surrogateescape"))
    return None


def guarded(parse: Builder, what: str | None = None) -> Builder:
    """`parse`, with its refusal of a value turned into a `Mismatch`."""

    def build(value: Any) -> Any:
        try:
            return parse(value)
        except Mismatch:
            raise
        except (ValueError, ArithmeticError) as error:
            raise (expected(what, value) if what else Mismatch(str(error))) from None

    return build


def _decimal(compiler: TypeCompiler, kind: Any) -> ValueType:
    def build(value: Any) -> Any:
        number = kind(str(value))
        if not number.is_finite():
            raise ValueError
        return number

    # Text comes first, so that a word from the command line keeps all its digits.
    kinds = "string" if compiler.output else ["string", "number"]
    schema = {"type": kinds, "format": "decimal", **compiler.limits()}
    return ValueType(schema, within_limits(guarded(build, "a decimal number"), schema))


def _formatted(kind: Any, formats: Sequence[str]) -> ValueType:
    def build(text: str) -> Any:
        for format in formats:
            try:
                return kind.strptime(text, format)
            except ValueError:
                continue
        raise ValueError

    what = f"a date as {' or '.join(formats)}"
    return ValueType({"type": "string", "description": f"{what[0].upper()}{what[1:]}."}, guarded(build, what))
