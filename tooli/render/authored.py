"""Reads whole pages of Markdown into the outline, so that their headings shift and they can be cut."""

import re
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from tooli.render.outline import (
    Authored,
    Block,
    Code,
    Inline,
    Item,
    Link,
    List,
    Paragraph,
    Section,
    Span,
    Strong,
    Table,
)

_FRONT_MATTER = re.compile(r"\A---\r?\n\w+:.*?\n---\r?\n", re.DOTALL)

_Piece = tuple[int, Block]
"""A block and 0, or an empty section and the level of its heading."""


def own_blocks(markdown: str) -> tuple[Block, ...]:
    """The author's own Markdown. Only its headings and fences are read; the rest is kept as written."""
    markdown = _FRONT_MATTER.sub("", markdown)
    source = re.split(r"\r\n?|\n", markdown)
    pieces: list[_Piece] = []
    position = 0
    for node in _parse(markdown):
        start, end = node.map or (position, position)
        pieces += _as_written(source[position:start])  # Link definitions belong to no node.
        if node.type == "heading" or (node.type == "fence" and re.fullmatch(r"[\w+!-]*", node.info)):
            pieces += _pieces(node)
        else:
            pieces += _as_written(source[start:end])
        position = end
    return _nest([*pieces, *_as_written(source[position:])])


def foreign_blocks(markdown: str) -> tuple[Block, ...]:
    """Markdown that anyone may have written. Its structure and web links are kept, and no more."""
    return _nest([piece for node in _parse(markdown) for piece in _pieces(node)])


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table")


def _parse(markdown: str) -> list[SyntaxTreeNode]:
    return SyntaxTreeNode(_parser().parse(markdown)).children


def _as_written(lines: list[str]) -> list[_Piece]:
    text = "\n".join(lines).strip("\n").rstrip()
    return [(0, Authored(text))] if text else []


def _pieces(node: SyntaxTreeNode) -> Iterator[_Piece]:
    match node.type:
        case "heading":
            yield int(node.tag[1]), Section("", _inline(node), ())
        case "paragraph":
            yield 0, Paragraph(_inline(node))
        case "fence" | "code_block":
            yield 0, Code(node.content, node.info.strip().partition(" ")[0])
        case "table":
            header, *rows = (tuple(map(_inline, row.children)) for row in node.walk() if row.type == "tr")
            yield 0, Table(header, tuple(rows))
        case "bullet_list" | "ordered_list" if _holds_only_text(node):
            yield 0, _list(node)
        case _:
            for child in node.children:
                yield from _pieces(child)


def _holds_only_text(node: SyntaxTreeNode) -> bool:
    return not any(inner.type in ("fence", "code_block", "table") for inner in node.walk())


def _list(node: SyntaxTreeNode) -> List:
    items = []
    for item in node.children:
        below = next((child for child in item.children if child.type.endswith("_list")), None)
        text = tuple((_inline(child), " ") for child in item.children if child is not below)
        items.append(Item(text, _list(below) if below else None))
    return List(tuple(items), numbered=node.type == "ordered_list")


def _inline(node: SyntaxTreeNode) -> Inline:
    inner = tuple(map(_inline, node.children))
    match node.type:
        case "text":
            return node.content
        case "code_inline":
            return Span(node.content)
        case "softbreak" | "hardbreak":
            return " "
        case "strong":
            return Strong(inner)
        case "link" if str(node.attrs["href"]).startswith(("https://", "http://")):
            return Link(inner, str(node.attrs["href"]))
    return inner


def _nest(pieces: list[_Piece]) -> tuple[Block, ...]:
    """Put the blocks that follow each heading under it."""
    later: list[_Piece] = []
    for level, block in reversed(pieces):
        if isinstance(block, Section):
            under: list[Block] = []
            while later and not 0 < later[-1][0] <= level:
                under.append(later.pop()[1])
            block = Section("", block.title, tuple(under)) if under else Paragraph(Strong(block.title))
        later.append((level, block))
    return tuple(block for _, block in reversed(later))
