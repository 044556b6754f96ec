"""The twins, llms.txt and llms-full.txt of a site."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import unescape
from itertools import groupby
from typing import TYPE_CHECKING, Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.nav import Navigation

from tooli.render.llms_index import INDEX, Entry, Index, Section, index_files, note, preamble
from tooli_mkdocs.navigation import pages_in
from tooli_mkdocs.patterns import Patterns
from tooli_mkdocs.twins.links import Links, linked_fragments, twin_path
from tooli_mkdocs.twins.page import Rendered, Twin, twin_of

if TYPE_CHECKING:
    from tooli_mkdocs.tool_pages import ToolPages

FULL_TEXT = "llms-full.txt"


@dataclass(eq=False)
class Group:
    """The pages of one section of llms.txt."""

    title: str
    tool: "ToolPages | None" = None
    pages: list[Rendered] = field(default_factory=list)


def groups_of(
    pages: Sequence[Rendered], nav: Navigation, tools: Sequence["ToolPages"], chosen: Mapping[str, Patterns]
) -> list[Group]:
    """Every page in one section: one that the author chose, else its tool's, else that of the navigation."""
    by_path = {page.path: page for page in pages}
    in_nav: dict[str, Group] = {}
    for group, items in _top_level(nav):
        for page in pages_in(items):
            if page.file.dest_uri in by_path:
                in_nav.setdefault(page.file.dest_uri, group)

    own_groups = {title: Group(title) for title in chosen}
    tool_groups = [Group(tool.spec.name, tool) for tool in tools]
    owners = {page.path: group for group, tool in zip(tool_groups, tools, strict=True) for page in tool.pages}
    others = Group("Other pages")

    groups = dict.fromkeys(own_groups.values())
    for path in {**in_nav, **by_path}:
        source = by_path[path].source
        wanted = (own_groups[title] for title, patterns in chosen.items() if patterns.matches(source))
        group = next(wanted, None) or owners.get(source) or in_nav.get(path, others)
        group.pages.append(by_path[path])
        groups.setdefault(group)

    for title, patterns in chosen.items():
        own_groups[title].pages.sort(key=lambda page: patterns.position(page.source))
    # A tool still has its skill when its pages are all excluded or listed elsewhere.
    return list(groups | dict.fromkeys(tool_groups))


def _top_level(nav: Navigation) -> Iterator[tuple[Group, list[Any]]]:
    """Each section at the top of the navigation, and each run of pages between them."""
    runs = groupby(nav.items, key=lambda item: id(item) if item.children else None)
    for position, (_, run) in enumerate(runs):
        first, *others = run
        if first.children or (position and not others and first.title):
            title = unescape(str(first.title))
        else:
            title = "More pages" if position else "Docs"
        yield Group(title), [first, *others]


def site_files(
    pages: Sequence[Rendered], groups: Sequence[Group], config: MkDocsConfig, base_url: str | None
) -> dict[str, str]:
    """The text of each twin and index, by its path."""
    links = Links((page.path for page in pages), config.site_url, base_url)
    linked_ids = linked_fragments(page.html for page in pages)
    twins = {page.path: twin_of(page, links, linked_ids) for page in pages}

    full_text_url = links.settle(links.to(FULL_TEXT), INDEX)
    advice = f"Each link leads to Markdown. [{FULL_TEXT}]({full_text_url}) has every page in one file."
    index = Index(
        title=unescape(config.site_name),
        summary=unescape(config.site_description or f"The documentation of {config.site_name}."),
        details="\n\n".join([advice, *_authored_notes(groups)]),
        sections=tuple(Section(group.title, tuple(_entries(group, twins))) for group in groups),
    )

    pointer = f"> [{INDEX}]({links.to(INDEX)}) lists every page of this site as Markdown."
    files = {twin_path(path): twin.text(pointer) for path, twin in twins.items()}
    in_order = (page.path for group in groups for page in group.pages)
    full_text = (twins[path].text(f"> [Source]({links.to(twin_path(path))})") for path in in_order)
    files[FULL_TEXT] = "\n".join([preamble(index), *full_text])
    return {path: links.settle(text, path) for path, text in files.items()} | index_files(index, base_url)


def _authored_notes(groups: Sequence[Group]) -> Iterator[str]:
    if specs := [group.tool.spec for group in groups if group.tool]:
        from tooli.render.llms import authored_notes

        yield from authored_notes(specs)


def _entries(group: Group, twins: Mapping[str, Twin]) -> Iterator[Entry]:
    if group.tool:
        yield from group.tool.entries({page.source: twin_path(page.path) for page in group.pages})
    else:
        for page in group.pages:
            yield Entry(page.title, twin_path(page.path), note(twins[page.path].note))
