"""Makes the commands on the plugin's pages targets of cross-references, on sites that have them."""

from collections.abc import Iterable, Iterator
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page

from tooli.render.hosted import DOMAIN, ROLE, Reference, references
from tooli_mkdocs.tool_pages import ToolPages


def register_commands(tools: Iterable[ToolPages], files: Files, config: MkDocsConfig) -> None:
    """Tell autorefs and `objects.inv` about each command that the author's own pages do not show."""
    autorefs: Any = config.plugins.get("autorefs")
    if autorefs is None:
        return
    inventory = None
    if (mkdocstrings := config.plugins.get("mkdocstrings")) and mkdocstrings.config.get("enabled"):
        handlers = mkdocstrings.handlers
        handlers.get_handler("tooli")  # `objects.inv` is written only if a handler asks for it.
        inventory = handlers.inventory

    for reference, page, anchor in _places(tools, files):
        for name in (reference.name, reference.anchor):
            if inventory is None or name not in inventory:
                autorefs.register_anchor(page, name, anchor, primary=False)
                if inventory is not None:
                    inventory.register(name, DOMAIN, ROLE, f"{page.url}#{anchor}")


def _places(tools: Iterable[ToolPages], files: Files) -> Iterator[tuple[Reference, Page, str]]:
    for tool in tools:
        linked = references(tool.spec)
        for page in tool.pages:
            file = files.get_file_from_path(page.path)
            if file and file.page and file.inclusion.is_included():
                yield from ((linked[name], file.page, anchor) for name, anchor in page.commands.items())
