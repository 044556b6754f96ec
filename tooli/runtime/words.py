"""Turns the words of a command line, an environment variable or a CSV cell into JSON values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tooli.runtime.check import NOUNS, Mismatch, Schema, alternatives, check, expected, without_null
from tooli.runtime.output import json_line

_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}


def from_words(words: Sequence[str], schema: Schema) -> Any:
    """The value of every word given for a parameter. Where only one fits, the last wins."""
    shape = without_null(schema)
    if shape.get("type") == "array":
        return _list(words, shape)
    if is_mapping(shape):
        return {key: value for word in words for key, value in _entries(word, shape).items()}
    return from_word(words[-1], schema)


def from_word(word: str, schema: Schema) -> Any:
    """The value of one word. The members of a union are tried in order."""
    members = [member for member in alternatives(schema) if member.get("type") != "null"]
    if len(members) == 1:
        return _read(word, members[0])
    refusals = []
    for member in members:
        try:
            value = _read(word, member)
            check(value, member)
        except Mismatch as mismatch:
            refusals.append(mismatch)
        else:
            return value
    raise Mismatch("; or ".join(map(str, refusals)))


def is_mapping(schema: Schema) -> bool:
    """Whether it is an object with free keys, which `key=value` words can fill."""
    return schema.get("type") == "object" and "properties" not in schema


def words_per_value(schema: Schema) -> int:
    """How many words one occurrence takes: more than one for a tuple, or a list of tuples."""
    shape = without_null(schema)
    item = shape.get("items")
    return len(shape.get("prefixItems") or (isinstance(item, dict) and item.get("prefixItems")) or [None])


def _read(word: str, schema: Schema) -> Any:
    if "enum" in schema:
        return _choose(word, schema)
    kind = schema.get("type", "object" if "$ref" in schema else "string")
    try:
        match kind:
            case "integer":
                return int(word)
            case "number":
                return _number(word)
            case "boolean":
                return _BOOLEANS[word.strip().lower()]
            case "object" if is_mapping(schema):
                return _entries(word, schema)
            case "object" | "array":
                return _json(word)
    except Mismatch:
        raise
    except (ValueError, KeyError):
        raise expected(NOUNS[kind], word) from None
    return word


def _number(word: str) -> float:
    try:
        return int(word)
    except ValueError:
        number = float(word)
    if number - number != 0:
        raise ValueError("JSON has no NaN or infinity")
    return number


def _json(word: str) -> Any:
    import json

    try:
        return json.loads(word)
    except ValueError:
        raise expected("a JSON value", word) from None
    except RecursionError:
        raise Mismatch("the JSON is nested too deeply") from None


def _choose(word: str, schema: Schema) -> Any:
    fold = str.lower if schema.get("x-ignore-case") else str
    for choice in schema["enum"]:
        if fold(word) in (fold(str(choice)), json_line(choice)):
            return choice
    return word  # The checker names the nearest choice.


def _list(words: Sequence[str], schema: Schema) -> list[Any]:
    if parts := schema.get("prefixItems"):
        return [from_word(word, part) for word, part in zip(words[-len(parts) :], parts, strict=False)]
    item = schema["items"] if isinstance(schema.get("items"), dict) else {}
    size = words_per_value(schema)
    if size > 1:
        return [_list(words[start : start + size], item) for start in range(0, len(words), size)]
    # A whole JSON list is taken only where it cannot be mistaken for one item.
    kinds = {member.get("type", "string") for member in alternatives(item)}
    if len(words) == 1 and words[0].startswith("[") and not kinds & {"string", "array"}:
        return list(_json(words[0]))
    return [from_word(word, item) for word in words]


def _entries(word: str, schema: Schema) -> dict[str, Any]:
    if word.lstrip().startswith("{"):
        return dict(_json(word))
    key, equals, text = word.partition("=")
    if not equals:
        raise expected("key=value or a JSON object", word)
    item = schema.get("additionalProperties")
    try:
        return {key: from_word(text, item if isinstance(item, dict) else {})}
    except Mismatch as mismatch:
        raise mismatch.under(key) from None
