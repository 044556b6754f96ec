"""Gives tests the code that the manual shows."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    """The text of each fenced block in `language` on a page such as `docs/writing.md`."""
    tokens = MarkdownIt().parse((ROOT / page).read_text(encoding="utf-8"))
    return [
        token.content for token in tokens if token.type == "fence" and token.info.split()[:1] == [language]
    ]
