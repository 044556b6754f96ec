"""Renders the simple text of tools' pages without Python-Markdown's inline parser.

That parser tries each of its patterns on each cell of each table, which is half the time of a large tool's
pages. Text that holds more than words, code spans and bold still goes through it.
"""

import re
from xml.etree.ElementTree import Element, SubElement

from markdown import Extension, Markdown
from markdown.treeprocessors import Treeprocessor
from markdown.util import HTML_PLACEHOLDER_RE, AtomicString, code_escape

_WORDS = r"(?:[^\W_]|[ ,;?()]|[.:/](?![^ ,)*])|-(?!-))"
_CODE = r"(?<!`)`(?![#:])(?P<code>[^`\x02\n]+)`(?!`)"
_STRONG = rf"(?<![^ ])\*\*(?P<strong>[^\W_]{_WORDS}*+(?<! ))\*\*(?![^ .,:])"
_MARKUP = re.compile(f"{_CODE}|{_STRONG}")
# The placeholder stands for a fenced block that is already rendered.
_SIMPLE = re.compile(f"(?:{_WORDS}|{_MARKUP.pattern})++|{HTML_PLACEHOLDER_RE.pattern}")
_HOLDS_TEXT = {"p", "td", "th", "li", "h1", "h2", "h3"}
_BEFORE_THE_INLINE_PARSER = 21


class SimpleTextShortcut(Extension):
    """Applies to the pages that are rendered while `is_on` is set."""

    def __init__(self) -> None:
        self.is_on = False

    def extendMarkdown(self, md: Markdown) -> None:
        if self.is_on:
            md.treeprocessors.register(_SimpleText(md), "tooli_simple_text", _BEFORE_THE_INLINE_PARSER)


class _SimpleText(Treeprocessor):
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
