"""Query Markdown documents."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tooli import Annotated, Argument, Option, StdinOr, Tooli
from tooli.annotations import Idempotent, ReadOnly
from tooli.errors import StateError

app = Tooli(
    name="docq",
    version="1.0.0",
    description="Query Markdown documents without reading them whole.",
    triggers=["outline of a README", "extract a section", "links in a document", "code blocks in Markdown"],
    anti_triggers=["editing documents", "HTML, PDF or Word files"],
    workflows=[
        {
            "name": "Read one part of a long document",
            "description": "The outline costs few tokens, and tells you which section to ask for.",
            "steps": ["outline guide.md --json", "section Install guide.md --json"],
        }
    ],
)

Source = Annotated[StdinOr[str], Argument(help="The Markdown document")]

GUIDE = {
    "guide.md": "# Guide\n\n## Install\n\n```sh\nmake install\n```\n\n"
    "## Use\n\nRead [the FAQ](faq.md) first.\n"
}
UNREADABLE = {"E1003": "The file is missing, or is not UTF-8 text"}


@dataclass
class Heading:
    level: int
    title: str
    line: int


@dataclass
class Link:
    text: str
    url: str
    line: int


@dataclass
class CodeBlock:
    language: str
    code: str
    line: int


@dataclass
class Hit:
    section: str
    line: int
    text: str


def parse(source: str) -> list[Token]:
    return MarkdownIt("commonmark").enable("table").parse(source)


def first_line(token: Token) -> int:
    return token.map[0] + 1 if token.map else 0


@app.command(
    task_group="Finding your way",
    annotations=ReadOnly | Idempotent,
    when_to_use="You have not seen the document yet.",
    examples=[
        {
            "args": ["guide.md", "--depth", "1"],
            "files": GUIDE,
            "expected_output": [{"level": 1, "title": "Guide", "line": 1}],
        }
    ],
    error_codes=UNREADABLE,
)
def outline(
    source: Source, depth: Annotated[int, Option(help="Deepest heading level", min=1, max=6)] = 6
) -> list[Heading]:
    """List the headings."""
    tokens = parse(source)
    return [
        Heading(int(token.tag[1]), tokens[index + 1].content, first_line(token))
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and int(token.tag[1]) <= depth
    ]


@app.command(
    task_group="Finding your way",
    annotations=ReadOnly | Idempotent,
    paginated=True,
    when_to_use="You need to know which section mentions something.",
    examples=[
        {
            "args": ["faq", "guide.md"],
            "files": GUIDE,
            "expected_output": [{"section": "Use", "line": 11, "text": "Read [the FAQ](faq.md) first."}],
        }
    ],
    error_codes=UNREADABLE,
)
def search(
    phrase: Annotated[str, Argument(help="Text to find, case-insensitive")], source: Source
) -> Iterator[Hit]:
    """Find the lines that hold a phrase, with the section of each."""
    titles = {heading.line: heading.title for heading in outline(source)}
    title = ""
    for number, line in enumerate(source.split("\n"), 1):
        title = titles.get(number, title)
        if phrase.casefold() in line.casefold():
            yield Hit(title, number, line.strip())


@app.command(
    task_group="Extracting",
    annotations=ReadOnly | Idempotent,
    when_to_use="You know the heading, and want only what is under it.",
    examples=[
        {
            "args": ["Use", "guide.md"],
            "files": GUIDE,
            "expected_output": "## Use\n\nRead [the FAQ](faq.md) first.",
        }
    ],
    error_codes={"E3010": "No heading has that title"},
    recovery_playbooks={"E3010": ["Run `outline <source>` and copy a title from it"]},
)
def section(title: Annotated[str, Argument(help="The heading, case-insensitive")], source: Source) -> str:
    """Print one section, with its subsections."""
    headings = outline(source)
    start = next((heading for heading in headings if heading.title.casefold() == title.casefold()), None)
    if start is None:
        raise StateError(f"No heading is called '{title}'.", code="E3010", field="title")
    end = next(
        (each.line - 1 for each in headings if each.line > start.line and each.level <= start.level), None
    )
    return "\n".join(source.split("\n")[start.line - 1 : end]).strip()


@app.command(
    task_group="Extracting",
    annotations=ReadOnly | Idempotent,
    when_to_use="You want to check or follow a document's references.",
    examples=[
        {
            "args": ["guide.md"],
            "files": GUIDE,
            "expected_output": [{"text": "the FAQ", "url": "faq.md", "line": 11}],
        }
    ],
    error_codes=UNREADABLE,
)
def links(
    source: Source, external: Annotated[bool, Option("--external", help="Only links to other sites")] = False
) -> list[Link]:
    """List the links, each with the line on which its paragraph starts."""
    found: list[Link] = []
    for block in parse(source):
        inside = False
        for token in block.children or ():
            if token.type == "link_open":
                found.append(Link("", str(token.attrs["href"]), first_line(block)))
            inside = {"link_open": True, "link_close": False}.get(token.type, inside)
            if inside:
                found[-1].text += token.content
    return [link for link in found if not external or re.match(r"\w+://", link.url)]


@app.command(
    task_group="Extracting",
    annotations=ReadOnly | Idempotent,
    when_to_use="You want the commands or code that a document shows.",
    examples=[
        {
            "args": ["guide.md", "--language", "sh"],
            "files": GUIDE,
            "expected_output": [{"language": "sh", "code": "make install\n", "line": 5}],
        }
    ],
    error_codes=UNREADABLE,
)
def code(
    source: Source, language: Annotated[str | None, Option(help="Only blocks in this language")] = None
) -> list[CodeBlock]:
    """List the fenced code blocks."""
    fences = (token for token in parse(source) if token.type == "fence")
    blocks = (
        CodeBlock(fence.info.strip().partition(" ")[0], fence.content, first_line(fence)) for fence in fences
    )
    return [block for block in blocks if language in (None, block.language)]


if __name__ == "__main__":
    app()
