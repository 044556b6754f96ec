"""Paging: the generator knows nothing of pages, and is not read beyond the one that was asked for."""

import sys
import unicodedata
from collections.abc import Iterator
from typing import TypedDict

from tooli import ANY, Tooli
from tooli.annotations import Idempotent, ReadOnly

app = Tooli(
    "glyphs",
    "Find Unicode characters by name.",
    "1.0.0",
    triggers=["Unicode character", "code point", "emoji by name"],
    anti_triggers=["fonts"],
)


class Glyph(TypedDict):
    character: str
    code: str
    name: str


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="You know what a symbol is called, and not how to type it.",
    paginated=True,
    max_tokens=2000,
    examples=[
        {
            "args": ["greek", "omega", "--limit", "1"],
            "expected_output": [{"character": "Ώ", "code": "U+038F", "name": ANY}],
        }
    ],
    error_codes={"E1003": "The cursor did not come from this command"},
)
def find(words: list[str]) -> Iterator[Glyph]:
    """List the characters whose names hold all the words.

    Args:
        words: Parts of the name, in any case.
    """
    wanted = [word.upper() for word in words]
    for code in range(sys.maxunicode + 1):
        name = unicodedata.name(chr(code), "")
        if name and all(word in name for word in wanted):
            yield Glyph(character=chr(code), code=f"U+{code:04X}", name=name)


if __name__ == "__main__":
    app()
