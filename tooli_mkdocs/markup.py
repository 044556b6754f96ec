"""What the plugin adds to each HTML page: links for agents, and a small control for people."""

import re
from html import escape
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

_ASSETS = Path(__file__).with_name("assets")
_STYLE = "assets/tooli/tooli.css"
_CONTROL_SCRIPT = "assets/tooli/tooli.js"
_MATERIAL_SCRIPT = "assets/tooli/material.js"
_HEAD_END = re.compile(r"</head\s*>", re.IGNORECASE)
_BODY_START = re.compile(r"""<body(?:\s(?:"[^"]*"|'[^']*'|[^>"'])*)?>""", re.IGNORECASE)


def add_assets(files: Files, config: MkDocsConfig, *, controls: bool) -> None:
    """Add our style sheet and scripts to the site and to every page."""
    if _STYLE not in config.extra_css:
        # First, so that the site's own styles win.
        config.extra_css.insert(0, _STYLE)
    wanted = {_CONTROL_SCRIPT: controls, _MATERIAL_SCRIPT: config.theme.name == "material"}
    scripts = [path for path, is_wanted in wanted.items() if is_wanted]
    config.extra_javascript += [path for path in scripts if path not in config.extra_javascript]
    for path in (_STYLE, *scripts):
        if path not in files.src_uris:
            files.append(File.generated(config, path, abs_src_path=str(_ASSETS / Path(path).name)))


def tool_page(content: str) -> str:
    """A tool's page, marked for our style sheet."""
    return f'<div class="tooli-page">\n{content}\n</div>'


def control(twin_url: str) -> str:
    """The Copy and View buttons."""
    return (
        '<div class="tooli-control">'
        '<button type="button" class="tooli-copy" aria-live="polite">Copy as Markdown</button>'
        f'<a class="tooli-view" href="{escape(twin_url)}" type="text/markdown">View as Markdown</a>'
        "</div>\n"
    )


def with_discovery(html: str, index_url: str, twin_url: str | None) -> str:
    """A whole page that points to llms.txt and to its twin, in its head and, unseen, atop its body."""
    head_end = _HEAD_END.search(html)
    body_start = head_end and _BODY_START.search(html, head_end.end())
    if not head_end or not body_start:
        return html

    links = f'<link rel="describedby" type="text/plain" href="{escape(index_url)}">\n'
    if twin_url:
        links += f'<link rel="alternate" type="text/markdown" href="{escape(twin_url)}">\n'
    # Agents read a page as text, which drops its head.
    pointer = (
        '<div class="tooli-pointer" aria-hidden="true">For AI agents: '
        f'<a href="{escape(index_url)}" tabindex="-1">llms.txt</a> lists these pages as Markdown.</div>'
    )
    head, between, body = (
        html[: head_end.start()],
        html[head_end.start() : body_start.end()],
        html[body_start.end() :],
    )
    return head + links + between + pointer + body
