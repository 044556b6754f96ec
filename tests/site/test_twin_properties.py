"""Whatever a page holds, its twin reads back as the same text, code, cells, headings and links."""

import re
from html import escape

import markdown
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from tests.site.helpers import facts, reparsed
from tooli_mkdocs.shortcuts import Shortcuts
from tooli_mkdocs.twins.hints import Fences
from tooli_mkdocs.twins.links import Links
from tooli_mkdocs.twins.page import Rendered, twin_of

EXTENSIONS = ["tables", "toc", "fenced_code"]
URL = "https://example.test/"
PIECES = [
    *"*_`[]()<>#|\\!&~-+=:.1a \"'$^é",
    "  ",
    "word",
    "```",
    "&amp;",
    "1. ",
    "- ",
    "~~",
    "<b>",
    "---",
    "語",
]

raw_text = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)
text = raw_text.map(escape)


def element(tag, content):
    return content.map(lambda inner: f"<{tag}>{inner}</{tag.split()[0]}>")


def several(content, most=3):
    return st.lists(content, min_size=1, max_size=most).map("".join)


styled = st.recursive(
    text | element("code", text) | st.just("<br>"),
    lambda inner: st.sampled_from(["em", "strong", "del", "sup"]).flatmap(
        lambda tag: element(tag, several(inner))
    ),
    max_leaves=4,
)
link = element('a href="https://other.test/a_(b)?c=d&amp;e"', several(styled).map(lambda label: f"x{label}"))
inline = several(styled | link, 4)
code = element(
    "pre", element("code", st.lists(text | st.sampled_from(["\n", "\t"]), max_size=6).map("".join))
)
row = element("tr", st.tuples(element("td", inline), element("td", inline)).map("".join))
heading = element("h2", inline.filter(lambda html: "<br>" not in html))
blocks = st.recursive(
    element("p", inline) | heading | code | element("table", several(row, 2)),
    lambda inner: (
        element("blockquote", several(inner))
        | element("ul", several(element("li", several(inner) | inline)))
        | element("ol", several(element("li", several(inner))))
        | element('div class="admonition"', several(inner))
    ),
    max_leaves=5,
)


def convert(html):
    links = Links(["index.html"], URL, None)
    twin = twin_of(Rendered("index.md", "index.html", "", "", html, Fences([])), links, ())
    return links.settle(twin.body, "index.md")


def visible(root):
    return re.sub(r"\s", "", root.text())


@settings(max_examples=150)
@given(several(blocks))
@example("<p>!<a href='https://other.test/'>x</a>(y) <code>a</code><code>b</code></p>")
@example("<p>a<strong>(b)</strong>c</p>")
def test_a_twin_reads_back_as_its_page(html):
    page, twin = LexborHTMLParser(html).body, reparsed(convert(html)).body

    assert visible(twin) == visible(page)
    assert facts(twin, URL) == facts(page, URL)


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*PIECES, "**", "**bold**", "`a < b`", " `-x` ", ", ", ": "])).map("".join))
def test_the_shortcut_for_simple_text_changes_no_html(line):
    source = f"{line}\n\n| a | b |\n|---|---|\n| {line} | c |\n\n- {line}\n\n## {line}\n\n```\nx\n```"

    assert markdown.markdown(source, extensions=[*EXTENSIONS, Shortcuts()]) == markdown.markdown(
        source, extensions=EXTENSIONS
    )


@pytest.mark.parametrize("highlighter", ["codehilite", "pymdownx.highlight"])
@pytest.mark.parametrize("noclasses", [False, True])
def test_the_shortcuts_change_no_highlighting(highlighter, noclasses):
    fences = "fenced_code" if highlighter == "codehilite" else "pymdownx.superfences"
    options = {highlighter: {"noclasses": noclasses, "linenums": True}}
    plain, quick = (
        markdown.markdown(
            '```json\n{"a": 1}\n```', extensions=[highlighter, fences, *ours], extension_configs=options
        )
        for ours in ([], [Shortcuts()])
    )

    assert "<span" in plain
    assert quick == plain
