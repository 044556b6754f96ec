"""Writes our files into the built site, where the site's own files always win."""

import logging
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

from tooli.publish.folders import write_files

log = logging.getLogger("mkdocs.plugins.tooli")

_SKILLS = "skills/"
_MAX_NAMED = 5


class _Announced(File):
    """A file that we write after the build. MkDocs only needs to know of it to accept links to it."""

    def is_documentation_page(self) -> bool:
        return False

    def copy_file(self, dirty: bool = False) -> None:
        pass


def announce(paths: Iterable[str], files: Files, config: MkDocsConfig) -> None:
    """Let pages link to `paths`, as they do to any file in the docs folder."""
    for path in paths:
        if path not in files.src_uris:
            files.append(_Announced.generated(config, path, content=b"", inclusion=InclusionLevel.INCLUDED))


def write(
    site_dir: Path,
    texts: Mapping[str, str],
    agent_files: Mapping[str, bytes],
    pages: Iterable[File],
    keep: Collection[str],
) -> None:
    """Write the twins and indexes in `texts` and the tools' `agent_files`, and remove stale ones.

    MkDocs turns a hand-written SKILL.md among `pages` into HTML. Its Markdown takes the place of ours.
    """
    own = {
        page.src_uri: page.content_bytes
        for page in pages
        if page.src_uri in agent_files and not page.src_uri.startswith(_SKILLS)
    }
    files = {path: text.encode() for path, text in texts.items()} | dict(agent_files) | own
    # A skill is published whole or not at all, since its digest covers every file.
    optional = {path for path in files if path not in agent_files or not path.startswith(_SKILLS)}
    changes = write_files(site_dir, files, optional=optional)

    if unexpected := [path for path in (*own, *changes.kept) if path not in keep]:
        named = ", ".join(unexpected[:_MAX_NAMED])
        more = f" and {len(unexpected) - _MAX_NAMED} more" if len(unexpected) > _MAX_NAMED else ""
        log.warning(
            f"tooli: The site has its own {named}{more}, which is published in place of tooli's. "
            f"Remove it or the plugin that writes it, or confirm it with `keep: [{named}]`."
        )
