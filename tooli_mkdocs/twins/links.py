"""Points a page's links at twins, in a form that holds wherever the text ends up."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, unquote, urljoin, urlsplit

from tooli.errors import InputError
from tooli.render.llms_index import root_url

ROOT = "\0"
"""Stands for the site's root until we know which file the link is in. No parsed HTML holds this character."""

_LINKED_FRAGMENT = re.compile(r'<a (?![^>]*headerlink)[^>]*?href="[^"#]*#([^"]+)"')


def twin_path(html_path: str) -> str:
    """Where the twin of the page at `html_path` goes."""
    return posixpath.splitext(html_path)[0] + ".md"


def linked_fragments(pages: Iterable[str]) -> set[str]:
    """The ids that some link in the HTML of `pages` leads to, permalinks aside."""
    return {unquote(fragment) for html in pages for fragment in _LINKED_FRAGMENT.findall(html)}


class Links:
    """The addresses of one site. Paths are relative to its root and not percent-encoded."""

    def __init__(self, pages: Iterable[str], site_url: str | None, base_url: str | None) -> None:
        self._twins: Mapping[str, str] = {path: twin_path(path) for path in pages}
        self._site = urlsplit(_as_folder(site_url or base_url or "/"))
        self._base_url = _as_folder(url) if (url := base_url or site_url) else None

    def to(self, path: str) -> str:
        """The address of one of the site's files."""
        return ROOT + quote(path)

    def resolve(self, href: str, page: str) -> str:
        """What `href` becomes in the twin of the HTML file `page`."""
        try:
            url = urlsplit(href)
        except ValueError as error:
            raise InputError(f"The link '{href}' is not a URL: {error}.") from error
        if (url.scheme or url.netloc) and url[:2] != self._site[:2]:
            return href

        if not url.path and not url.netloc:
            path = page
        elif not url.path.startswith("/") and not url.netloc:
            path = _join(posixpath.dirname(page), unquote(url.path))
        elif _as_folder(url.path).startswith(self._site.path):
            path = unquote(url.path[len(self._site.path) :])
        else:
            return urljoin(self._base_url or "", href)

        spellings = (path, posixpath.join(path, "index.html"), f"{path.rstrip('/')}.html")
        twin = next(filter(None, map(self._twins.get, spellings)), None)
        address = quote(twin or path, safe="/@:+,;=!$&'~")
        address += f"?{url.query}" if url.query else ""
        address += f"#{url.fragment}" if url.fragment else ""
        if self._base_url and path.startswith("../"):
            return urljoin(self._base_url, address)
        return ROOT + address

    def settle(self, text: str, path: str) -> str:
        """`text` as it must read in the file at `path`: links are absolute if the site's URL is known."""
        return text.replace(ROOT, root_url(path, self._base_url))


def _as_folder(url: str) -> str:
    return url if url.endswith("/") else f"{url}/"


def _join(folder: str, relative: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, relative))
    if path == ".":
        return ""
    return f"{path}/" if posixpath.basename(relative) in ("", ".", "..") else path
