"""Gives the same HTML for tools' pages in half the time, by skipping work that their text does not need."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from markdown import Extension, Markdown
from markdown.treeprocessors import Treeprocessor
from markdown.util import HTML_PLACEHOLDER_RE, AtomicString, code_escape
from pygments.style import Style, StyleMeta

_WORDS = r"(?:[^\W_]|[ ,;?()]|[.:/](?![^ ,)*])|-(?!-))"
_CODE = r"(?<!`)`(?![#:])(?P<code>[^`\x02\n]+)`(?!`)"
_STRONG = rf"(?<![^ ])\*\*(?P<strong>[^\W_]{_WORDS}*+(?<! ))\*\*(?![^ .,:])"
_MARKUP = re.compile(f"{_CODE}|{_STRONG}")
# The placeholder stands for a fenced block that is already rendered.
_SIMPLE = re.compile(f"(?:{_WORDS}|{_MARKUP.pattern})++|{HTML_PLACEHOLDER_RE.pattern}")
_HOLDS_TEXT = {"p", "td", "th", "li", "h1", "h2", "h3"}
_BEFORE_THE_INLINE_PARSER = 21
_HIGHLIGHTERS = ("HighlightExtension", "CodeHiliteExtension")


class Shortcuts(Extension):
    """Must come after the site's own extensions."""

    def extendMarkdown(self, md: Markdown) -> None:
        md.treeprocessors.register(_SimpleText(md), "tooli_simple_text", _BEFORE_THE_INLINE_PARSER)
        for extension in md.registeredExtensions:
            # With CSS classes, the colours are the theme's.
            if type(extension).__name__ in _HIGHLIGHTERS and not extension.getConfig("noclasses"):
                extension.setConfig("pygments_style", _NoColours)


class _NoRules(StyleMeta):
    def __iter__(cls) -> Iterator[Any]:
        return iter(())


class _NoColours(Style, metaclass=_NoRules):
    """For each block of code, Pygments turns every rule of its style into CSS that nothing reads."""


class _SimpleText(Treeprocessor):
    """Renders words, code spans and bold. The inline parser would try each of its patterns on each cell."""

    def run(self, root: Element) -> None:
        for element in [each for each in root.iter() if each.tag in _HOLDS_TEXT and len(each) == 0]:
            if (
                element.text
                and not isinstance(element.text, AtomicString)
                and _SIMPLE.fullmatch(element.text)
            ):
                _render(element, element.text)


def _render(element: Element, text: str) -> None:
    start, *pieces = _MARKUP.split(text)
    element.text = AtomicString(start)
    for code, strong, tail in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        child = SubElement(element, "code" if code else "strong")
        child.text = AtomicString(code_escape(code.strip()) if code else strong)
        child.tail = AtomicString(tail)
