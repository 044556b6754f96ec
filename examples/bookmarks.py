"""Nested groups: `link` and `tag` are apps of their own, and a callback gives them all one `--file`."""

import json
from collections import Counter
from datetime import date
from pathlib import Path
from typing import TypedDict

from tooli import ANY, Annotated, Argument, Context, Option, Tooli
from tooli.annotations import Idempotent, ReadOnly
from tooli.errors import StateError

app = Tooli(
    "bookmarks",
    "Keep tagged links in a JSON Lines file.",
    "1.0.0",
    triggers=["save a link", "find a bookmark"],
    anti_triggers=["a browser's own bookmarks"],
)
links, tags = Tooli("link", "Add and find links."), Tooli("tag", "See how links are tagged.")
app.add_app(links, task_group="Links")
app.add_app(tags, task_group="Tags")

SAVED = {"url": "https://www.python.org/", "tags": ["python"], "added": "2026-01-05"}
FILES = {"bookmarks.jsonl": json.dumps(SAVED) + "\n"}
DAMAGED = {"E3001": "A line of the file is not JSON"}


class Link(TypedDict):
    url: str
    tags: list[str]
    added: str


@app.callback()
def choose_file(
    ctx: Context, file: Annotated[Path, Option(help="The links")] = Path("bookmarks.jsonl")
) -> None:
    ctx.obj = file


def saved(file: Path) -> list[Link]:
    lines = file.read_text(encoding="utf-8-sig").split("\n") if file.exists() else []
    try:
        return [json.loads(line) for line in lines if line.strip()]
    except json.JSONDecodeError as error:
        raise StateError(f"{file} has a line that is not JSON: {error.doc}", code="E3001") from None


@links.command(
    annotations=Idempotent,
    when_to_use="A link is worth finding again.",
    examples=[
        {
            "args": ["https://llmstxt.org/", "--tag", "docs"],
            "run": True,
            "expected_output": {"url": "https://llmstxt.org/", "tags": ["docs"], "added": ANY},
        }
    ],
    error_codes=DAMAGED,
)
def add(
    ctx: Context,
    url: Annotated[str, Argument(help="The link")],
    tag: Annotated[tuple[str, ...], Option(help="A word to find it by")] = (),
) -> Link:
    """Save a link, unless it is saved already."""
    link = next((link for link in saved(ctx.obj) if link["url"] == url), None)
    if link is None:
        link = Link(url=url, tags=list(tag), added=date.today().isoformat())
        with ctx.obj.open("a", encoding="utf-8") as file:
            print(json.dumps(link), file=file)
    return link


@links.command(
    "list",
    annotations=ReadOnly | Idempotent,
    when_to_use="You remember the subject and not the address.",
    examples=[{"args": ["--tag", "python"], "files": FILES, "expected_output": [SAVED]}],
    error_codes=DAMAGED,
)
def list_links(
    ctx: Context, tag: Annotated[str | None, Option(help="Only with this tag")] = None
) -> list[Link]:
    """List the links."""
    return [link for link in saved(ctx.obj) if tag is None or tag in link["tags"]]


@tags.command(
    "list",
    annotations=ReadOnly | Idempotent,
    when_to_use="You want to reuse a tag instead of inventing a near twin.",
    examples=[{"args": [], "files": FILES, "expected_output": {"python": 1}}],
    error_codes=DAMAGED,
)
def list_tags(ctx: Context) -> dict[str, int]:
    """Count the links under each tag."""
    return Counter(tag for link in saved(ctx.obj) for tag in link["tags"])


if __name__ == "__main__":
    app()
