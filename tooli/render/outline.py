"""The outline: documents as values, before any Markdown is written."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeAlias


@dataclass(frozen=True)
class Span:
    """Code within a line."""

    text: str
    language: str = ""


@dataclass(frozen=True)
class Strong:
    """Bold text."""

    text: "Inline"


@dataclass(frozen=True)
class Link:
    """A link that we made, or checked."""

    text: "Inline"
    target: str


Inline: TypeAlias = str | Span | Strong | Link | tuple["Inline", ...]
"""A plain string is anyone's prose: its `code spans` and **bold** are kept, and all else stays text."""


@dataclass(frozen=True)
class Paragraph:
    """Running text."""

    text: Inline


@dataclass(frozen=True)
class Code:
    """Lines that are shown exactly."""

    text: str
    language: str = "text"


@dataclass(frozen=True)
class Item:
    """One entry of a list, and the list below it."""

    text: Inline
    below: "List | None" = None


@dataclass(frozen=True)
class List:
    """Bullets, or numbered steps."""

    items: tuple[Item, ...]
    numbered: bool = False


@dataclass(frozen=True)
class Table:
    """Rows under a header. A column with nothing in it is not shown."""

    header: tuple[Inline, ...]
    rows: tuple[tuple[Inline, ...], ...]


@dataclass(frozen=True)
class Authored:
    """A block of the author's own Markdown, which is kept as written."""

    text: str


class Priority(IntEnum):
    """What gets room first in a document with a budget."""

    ESSENTIAL = 0
    """Never cut."""
    HIGH = 1
    NORMAL = 2
    LOW = 3


@dataclass(frozen=True)
class Section:
    """A heading and what is under it. Without a title it is only its blocks, and without blocks nothing."""

    id: str
    title: Inline
    blocks: "tuple[Block, ...]"
    priority: Priority = Priority.ESSENTIAL
    minor: bool = False
    """A label that repeats, such as Parameters, which people's tables of contents do without."""


Block: TypeAlias = Paragraph | Code | List | Table | Authored | Section


def section(
    id: str,
    title: Inline,
    *blocks: Block | None,
    priority: Priority = Priority.ESSENTIAL,
    minor: bool = False,
) -> Section:
    """A section of those blocks that have something to show."""
    return Section(
        id, title, tuple(block for block in blocks if block and _has_content(block)), priority, minor
    )


def _has_content(block: Block) -> bool:
    match block:
        case Section():
            return bool(block.blocks)
        case Table():
            return bool(block.rows)
        case List():
            return bool(block.items)
    return bool(block.text)


def bullets(items: Iterable[Inline], *, numbered: bool = False) -> List:
    """A flat list."""
    return List(tuple(Item(item) for item in items if item), numbered)


def joined(separator: str, items: Iterable[Inline | None]) -> Inline:
    """The items that are not empty, with a separator between them."""
    pieces = [piece for item in items if item for piece in (separator, item)]
    return tuple(pieces[1:])


def spans(words: Iterable[str]) -> Inline:
    """Each word as code, with commas between."""
    return joined(", ", map(Span, words))


def fact(label: str, text: Inline) -> Paragraph | None:
    """A labelled line, if there is something to say."""
    return Paragraph((Strong(label), ": ", text)) if text else None


def and_more(shown: Inline, left_out: int) -> Inline:
    """The start of an enumeration, and how many items it leaves out."""
    return (shown, f" and {left_out:,} more") if left_out > 0 else shown
