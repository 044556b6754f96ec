"""Turns help text into blocks. Its layout is kept, and nothing in it becomes a heading or markup."""

import re
import textwrap
from collections.abc import Iterator

from tooli.render.outline import Block, Code, Paragraph, bullets

_FENCED = r"^[ ]*(?P<fence>`{3,}|~{3,})(?P<language>[^\n`]*)\n(?P<fenced>(?s:.*?))^[ ]*(?P=fence)[ ]*$"
_MARKER = r"[ ]*(?:[-*•]|\d+[.)])[ ]+"
_BLOCK = re.compile(
    rf"""{_FENCED}
        |(?P<list>^{_MARKER}(?![-\ ]).+(?:\n(?:{_MARKER}|[ ]+(?![ ]*(?:```|~~~)))\S.*)*)
        |(?P<indented>^[ \t]+\S.*(?:\n+[ \t]+\S.*)*)
        |(?P<paragraph>^\S.*(?:\n(?!{_MARKER}|```|~~~)\S.*)*)""",
    re.VERBOSE | re.MULTILINE,
)


def help_blocks(text: str) -> Iterator[Block]:
    """Paragraphs and lists, with fenced or indented lines shown exactly."""
    for found in _BLOCK.finditer(text.replace("\r\n", "\n")):
        if found["fence"]:
            yield Code(textwrap.dedent(found["fenced"]), found["language"].strip())
        elif found["indented"]:
            yield Code(textwrap.dedent(found["indented"]))
        elif found["list"]:
            items = re.split(f"^{_MARKER}", found["list"], flags=re.MULTILINE)
            yield bullets(items, numbered=found["list"].lstrip()[0].isdigit())
        else:
            yield Paragraph(found["paragraph"])
