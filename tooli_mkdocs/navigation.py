"""Puts the tools' pages into the site's navigation, whichever plugin made the rest of it."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from mkdocs.structure import StructureItem
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation, Section
from mkdocs.structure.pages import Page

FOLDER = "cli"
OVERVIEW = "Overview"


@dataclass(frozen=True)
class Leaf:
    """A generated page."""

    title: str
    source: str


@dataclass(frozen=True)
class Branch:
    """A section of generated pages. `folder` is how an author's `nav` can ask for it."""

    title: str
    children: tuple["Leaf | Branch", ...]
    folder: str | None = None

    def branches(self) -> Iterator["Branch"]:
        """This branch and all below it."""
        yield self
        for child in self.children:
            if isinstance(child, Branch):
                yield from child.branches()

    def as_config(self, placed: Container[str | None]) -> list[dict[str, Any]]:
        """Its children as `nav` in mkdocs.yml would list them, but for the `placed` pages and folders."""
        entries: list[dict[str, Any]] = []
        for child in self.children:
            if isinstance(child, Leaf):
                if child.source not in placed:
                    entries.append({child.title: child.source})
            elif child.folder not in placed and (pages := child.as_config(placed)):
                entries.append({child.title: pages})
        return entries


def expand_folders(nav: Any, root: Branch) -> Any:
    """The `nav` option with each `cli/` or `cli/NAME/` replaced by those of its pages that it lacks."""
    branches = {FOLDER: root} | {branch.folder: branch for branch in root.branches() if branch.folder}
    placed = set(_paths_in(nav))

    def expand(entry: Any, *, has_title: bool) -> Any:
        if isinstance(entry, list):
            return [expand(item, has_title=False) for item in entry]
        if isinstance(entry, dict):
            return {title: expand(item, has_title=True) for title, item in entry.items()}
        if isinstance(entry, str) and (branch := branches.get(entry.rstrip("/"))):
            return branch.as_config(placed) if has_title else {branch.title: branch.as_config(placed)}
        return entry

    return expand(nav, has_title=False)


def _paths_in(entry: Any) -> Iterator[str]:
    if isinstance(entry, str):
        yield entry.rstrip("/")
    elif isinstance(entry, list | dict):
        for item in entry.values() if isinstance(entry, dict) else entry:
            yield from _paths_in(item)


def add_missing_pages(nav: Navigation, root: Branch, files: Files) -> Navigation:
    """Add the pages that the author did not place: beside those that they did, else at the end."""
    placed = {page.file.src_uri: page for page in pages_in(nav.items)}

    def missing(node: Leaf | Branch) -> StructureItem | None:
        if isinstance(node, Leaf):
            file = files.get_file_from_path(node.source)
            if node.source in placed or file is None or file.page is None or file.inclusion.is_excluded():
                return None
            file.page.title = node.title
            return file.page

        items = [item for child in node.children if (item := missing(child)) is not None]
        leaves = [child.source for child in node.children if isinstance(child, Leaf)]
        if items and (neighbours := [placed[source] for source in leaves if source in placed]):
            _join(nav, neighbours, items, node.title)
            return None
        return _section(node.title, items) if items else None

    if (section := missing(root)) is not None:
        nav.items.append(section)
    return _relinked(nav)


def pages_in(items: Iterable[Any]) -> Iterator[Page]:
    """Every page at or under `items`, in order."""
    for item in items:
        if item.is_page:
            yield item
        yield from pages_in(item.children or ())


def _join(nav: Navigation, neighbours: list[Page], items: list[StructureItem], title: str) -> None:
    """Put `items` after their placed neighbours. A page that stood for the whole tool becomes a section."""
    last = neighbours[-1]
    parent = last.parent
    siblings = parent.children if parent else nav.items
    index = next((index for index, item in enumerate(siblings) if item is last), len(siblings) - 1)
    if len(neighbours) == 1 and len(siblings) > 1:
        siblings[index] = section = _section(last.title or title, [last, *items])
        section.parent = parent
        if last.is_index:
            last.title = OVERVIEW
        return
    siblings[index + 1 : index + 1] = items
    for item in items:
        item.parent = parent


def _section(title: str, children: list[StructureItem]) -> Section:
    section = Section(title, children)
    for child in children:
        child.parent = section
    return section


def _relinked(nav: Navigation) -> Navigation:
    nav.pages = list(pages_in(nav.items))
    for before, page, after in zip([None, *nav.pages], nav.pages, [*nav.pages[1:], None], strict=False):
        page.previous_page, page.next_page = before, after
    return nav
