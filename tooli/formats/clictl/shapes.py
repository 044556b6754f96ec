"""Shapes check a document and clean it in one walk, sorting each fault by how much it matters."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from tooli.errors import did_you_mean
from tooli.formats.located import Document

Place = tuple[str | int, ...]
Gravity = Literal["invalid", "tolerated", "unsupported", "ignored"]
"""`invalid` and `tolerated` break the published schema; only the first stops a file from loading.
`unsupported` stops the actions that it belongs to from running. `ignored` is only worth a warning."""

_MAX_SUGGESTIONS = 50
_KINDS = {dict: "a mapping", list: "a list", str: "text", bool: "a boolean", type(None): "nothing"}
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0, "": 1.0}
_SPAN = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?|\.[0-9]+)(ns|us|µs|ms|s|m|h|$)")


@dataclass(frozen=True)
class Finding:
    """One fault."""

    place: Place
    message: str
    gravity: Gravity


@dataclass
class Walk:
    """The state of one check."""

    document: Document
    findings: list[Finding] = field(default_factory=list)
    official: bool = True
    """Whether the published schema has a say about the value at hand."""

    def note(self, place: Place, message: str, gravity: Gravity) -> None:
        """Record a fault. Where the schema is silent, nothing can break it."""
        if self.official or gravity != "tolerated":
            gravity = "unsupported" if gravity == "invalid" and not self.official else gravity
            self.findings.append(Finding(place, message, gravity))

    def mismatch(self, place: Place, wanted: str, value: Any, gravity: Gravity = "invalid") -> None:
        """Record a value of the wrong kind."""
        self.note(place, f"Expected {wanted}, found {_KINDS.get(type(value), 'a number')}.", gravity)

    def suggestion(self, word: str, known: Any) -> str:
        """The nearest spelling. It is costly, so a file that is full of faults gets only the first ones."""
        return did_you_mean(word[:80], known) if len(self.findings) < _MAX_SUGGESTIONS else ""


class Shape(Protocol):
    """Gives the cleaned `value`, which stands at `place` in `parent`, or `None` if it is unusable."""

    def __call__(self, value: Any, parent: Any, place: Place, walk: Walk, /) -> Any: ...


def anything(value: Any, parent: Any, place: Place, walk: Walk) -> Any:
    """Any value."""
    return value


def text(value: Any, parent: Any, place: Place, walk: Walk) -> Any:
    """Text. A number or a boolean is read as it was written."""
    if type(value) is str:
        return value
    if isinstance(value, int | float):
        written = walk.document.as_written(parent, place[-1])
        walk.note(place, f"Expected text: write '{written}' in quotes.", "tolerated")
        return written
    return walk.mismatch(place, "text", value)


def integer(value: Any, parent: Any, place: Place, walk: Walk) -> Any:
    """A whole number."""
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    is_quoted = isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,18}", value)
    walk.mismatch(place, "a whole number", value, "tolerated" if is_quoted else "invalid")
    return int(value) if is_quoted else None


def boolean(value: Any, parent: Any, place: Place, walk: Walk) -> Any:
    """True or false, also in the words of YAML 1.1."""
    if type(value) is bool:
        return value
    meaning = _TRUTH.get(value.lower()) if isinstance(value, str) else None
    walk.mismatch(place, "true or false", value, "invalid" if meaning is None else "tolerated")
    return meaning


def seconds(duration: str) -> float:
    """A duration such as `500ms` or `1m30s`. A bare number is seconds."""
    spans = _SPAN.findall(duration)
    if not spans or "".join(number + unit for number, unit in spans) != duration:
        raise ValueError(f"{duration!r} is not a duration such as 500ms, 30s or 1m30s.")
    return sum(float(number) * _UNITS[unit] for number, unit in spans)


def parsed(parse: Callable[[str], Any], *, convert: bool = False, gravity: Gravity = "unsupported") -> Shape:
    """Text that `parse` accepts, replaced by its result if `convert` is set."""

    def shape(value: Any, parent: Any, place: Place, walk: Walk) -> Any:
        if (source := text(value, parent, place, walk)) is None:
            return None
        try:
            result = parse(source)
        except ValueError as error:
            return walk.note(place, str(error), gravity)
        return result if convert else source

    return shape


def choice(*words: str, **synonyms: str) -> Shape:
    """One of `words`. Another letter case, and the `synonyms`, are tolerated."""
    meanings = {**{word.lower(): word for word in words}, **synonyms}

    def shape(value: Any, parent: Any, place: Place, walk: Walk) -> Any:
        word = text(value, parent, place, walk)
        if word is None or word in words:
            return word
        meaning = meanings.get(word.lower())
        hint = f" It is read as '{meaning}'." if meaning else walk.suggestion(word, words)
        message = f"{word[:80]!r} is not one of: {', '.join(words)}.{hint}"
        walk.note(place, message, "tolerated" if meaning else "invalid")
        return meaning

    return shape


def list_of(item: Shape, *, or_one: bool = False) -> Shape:
    """A list, or with `or_one` a single item that stands for a list of one."""

    def shape(value: Any, parent: Any, place: Place, walk: Walk) -> Any:
        if type(value) is list:
            items = [item(member, value, (*place, index), walk) for index, member in enumerate(value)]
        elif or_one:
            items = [item(value, parent, place, walk)]
        else:
            return walk.mismatch(place, "a list", value)
        return [member for member in items if member is not None]

    return shape


def map_of(item: Shape) -> Shape:
    """A mapping with keys of the author's choice."""

    def shape(value: Any, parent: Any, place: Place, walk: Walk) -> Any:
        if type(value) is not dict:
            return walk.mismatch(place, "a mapping", value)
        members = {key: item(member, value, (*place, key), walk) for key, member in value.items()}
        return {key: member for key, member in members.items() if member is not None or item is anything}

    return shape


def unofficial(inner: Shape) -> Shape:
    """A value about which the published schema says nothing."""

    def shape(value: Any, parent: Any, place: Place, walk: Walk) -> Any:
        return inner(value, parent, place, Walk(walk.document, walk.findings, official=False))

    return shape


class Record:
    """A mapping with known keys.

    Args:
        fields: The keys of the published schema.
        extensions: Further keys that tooli implements.
        remarks: Further keys, separated by spaces, that change nothing about a call.
        required: The keys that it cannot do without.
        expected: Keys that the schema requires and real files leave out.
        closed: Whether the schema forbids keys that are not in `fields`.
        unknown: How much any other key matters.
    """

    def __init__(
        self,
        fields: Mapping[str, Shape],
        *,
        extensions: Mapping[str, Shape] | None = None,
        remarks: str = "",
        required: tuple[str, ...] = (),
        expected: tuple[str, ...] = (),
        closed: bool = False,
        unknown: Callable[[Any], Gravity | None] = lambda value: "unsupported",
    ) -> None:
        self.fields = fields
        self.extensions = {key: unofficial(shape) for key, shape in (extensions or {}).items()}
        self.remarks = frozenset(remarks.split())
        self.required = required
        self.expected = expected
        self.closed = closed
        self.unknown = unknown

    def __call__(self, value: Any, parent: Any, place: Place, walk: Walk) -> Any:
        if type(value) is not dict:
            return walk.mismatch(place, "a mapping", value)
        clean = {}
        for key, member in value.items():
            shape = self.fields.get(key)
            if shape is text and type(member) is str:
                clean[key] = member
            elif shape is None:
                clean[key] = self._unofficial_member(key, value, place, walk)
            elif member is None:
                walk.note((*place, key), "It is empty.", "invalid" if key in self.required else "tolerated")
            else:
                clean[key] = shape(member, value, (*place, key), walk)
        for key in self.required + self.expected:
            if key not in value:
                gravity: Gravity = "invalid" if key in self.required else "tolerated"
                walk.note((*place, key), f"The required key '{key}' is missing.", gravity)
        if None in clean.values():
            clean = {key: member for key, member in clean.items() if member is not None}
        return clean if all(key in clean for key in self.required) else None

    def _unofficial_member(self, key: str, record: dict[str, Any], place: Place, walk: Walk) -> Any:
        is_private = key.startswith("x-")
        shape = self.extensions.get(key)
        gravity = None if shape or is_private or key in self.remarks else self.unknown(record[key])
        hint = walk.suggestion(key, [*self.fields, *self.extensions]) if gravity else ""
        if self.closed and not (is_private and not place):
            walk.note((*place, key), f"The schema has no key '{key}' here.{hint}", "tolerated")
        if gravity == "unsupported" or (gravity and not self.closed):
            walk.note((*place, key), f"tooli does not implement the key '{key}'.{hint}", gravity)
        if shape is None or record[key] is None:
            return None
        return shape(record[key], record, (*place, key), walk)
