"""Gives the same HTML for tools' pages in half the time, by skipping work that their text does not need."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any
from xml.etree.ElementTree import Element

from markdown import Extension, Markdown
from markdown.postprocessors import Postprocessor
from markdown.treeprocessors import Treeprocessor
from markdown.util import ETX, HTML_PLACEHOLDER_RE, STX, AtomicString, code_escape
from pygments.style import Style, StyleMeta

_WORDS = r"(?:[^\W_]++|[ ,;?()]|[.:/](?![^ ,)*])|-(?!-))"
_CODE = r"(?<!`)`(?![#:])(?P<code>[^`\x02\n]+)`(?!`)"
_STRONG = rf"(?<![^ ])\*\*(?P<strong>[^\W_]{_WORDS}*+(?<! ))\*\*(?![^ .,:])"
_MARKUP = re.compile(f"{_CODE}|{_STRONG}")
# The placeholder stands for a fenced block that is already rendered.
_SIMPLE = re.compile(f"(?:{_WORDS}|{_MARKUP.pattern})++|{HTML_PLACEHOLDER_RE.pattern}")
_HOLDS_TEXT = {"p", "td", "th", "li"}
# Tags travel as text, since every later step visits each element. Markdown strips these codes from its input.
_TAG_START, _TAG_END = f"{STX}[", f"]{ETX}"
_BEFORE_THE_INLINE_PARSER = 21
_FIRST = 1000
_HIGHLIGHTERS = ("HighlightExtension", "CodeHiliteExtension")


class Shortcuts(Extension):
    """Must come after the site's own extensions."""

    def extendMarkdown(self, md: Markdown) -> None:
        md.treeprocessors.register(_SimpleText(md), "tooli_simple_text", _BEFORE_THE_INLINE_PARSER)
        md.postprocessors.register(_RestoreTags(md), "tooli_tags", _FIRST)
        # This searches a list, and is asked about each element several times.
        md.is_block_level = cache(md.is_block_level)  # type: ignore[method-assign]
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
        for element in root.iter():
            if element.tag not in _HOLDS_TEXT or len(element) or isinstance(element.text, AtomicString):
                continue
            if element.text and (rendered := _rendered(element.text)):
                element.text = rendered


@lru_cache(maxsize=1024)  # Labels and types repeat under each command.
def _rendered(text: str) -> AtomicString | None:
    return AtomicString(_MARKUP.sub(_as_element, text)) if _SIMPLE.fullmatch(text) else None


def _as_element(markup: re.Match[str]) -> str:
    tag = "code" if markup["code"] else "strong"
    text = code_escape(markup[tag].strip())
    return f"{_TAG_START}{tag}{_TAG_END}{text}{_TAG_START}/{tag}{_TAG_END}"


class _RestoreTags(Postprocessor):
    def run(self, text: str) -> str:
        return text.replace(_TAG_START, "<").replace(_TAG_END, ">")
