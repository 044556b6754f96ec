"""Keeps users' text as text, for each kind of reader of Markdown."""

import re
from functools import lru_cache
from typing import Literal

Dialect = Literal["agent", "commonmark", "python-markdown"]
"""`agent` is CommonMark that Claude Code can load without running, substituting or attaching anything."""

_SUBSTITUTED = r"\$(?=ARGUMENTS|\d|\{CLAUDE_)"
_RUN = r"(?<!\S)!(?=`)|(?<=```)!|(?<=~~~)!"
_NEXT_TO_TICK = r"!(?=`)|(?<=[`~])!"
_LIVE_FOR_AGENTS = re.compile(f"{_SUBSTITUTED}|{_RUN}")
# Snippets, macros and critic marks are expanded before Markdown is parsed, so code is no shelter from them.
_LIVE_IN_MKDOCS = re.compile(r"-8<-|\{[{%#]|\{(?:\+\+|--|~~|==|>>)|^`+ ?(?:#!|:::)\w")

_MARKUP = r"""
      [`] | \\(?![^\W_]|\ ) | &(?=\#?\w+;) | <(?![\ \d=])
    | (?<!\ )\* | \*(?!\ )
    | (?<![^\W_])_ | _(?![^\W_])
"""
_SPECIAL = {
    "agent": re.compile(rf"{_MARKUP} | \](?=[(\[:]) | (?<=~)~ | ~(?=~)", re.VERBOSE),
    "commonmark": re.compile(rf"{_MARKUP} | [\[\]~$] | (?<=\{{)[{{%]", re.VERBOSE),
    "python-markdown": re.compile(
        rf"""{_MARKUP} | [\[\]{{}}<>~^$\\|] | (?<=-)- | (?<==)= | (?<=\+)\+
            | :(?=[\w+-]+:|::) | \((?=(?:c|r|tm)\)) | (?<!\w)@(?=\w) | [\#!](?=\d)""",
        re.VERBOSE,
    ),
}
_BLOCK_MARKER = re.compile(
    r"[#>:]|[-+*](?= |$)|-(?=[- ]+$|--)|=(?===)|!(?=!!)|\?(?=\?\?)|/(?=//)|\d+[.)](?= |$)"
)
_LIVE_IN_PROSE = re.compile(rf"{_SUBSTITUTED}|(?<!\S)!$")
_SHELL_QUOTING = re.compile(r"""(?<!\S)\#.*|\\.|\$'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?P<single>'[^']*')""")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")

ATTACHMENT = re.compile(r"(?<![^\s(\[\"'])@[\w./~](?:[^\s`]*[\w/])?")
"""Outside code, Claude Code attaches the file that such a word names."""


def escape(text: str, dialect: Dialect) -> str:
    """Prose, with whatever could be read as markup made literal."""
    escaped = _SPECIAL[dialect].sub(lambda found: _literal(found[0], dialect), text)
    return _calm(escaped) if dialect == "agent" else escaped


def _calm(prose: str) -> str:
    """Prose outside code spans, with what Claude Code would substitute or run as character references."""
    return _LIVE_IN_PROSE.sub(lambda found: _reference(found[0]), prose)


def calm_json(text: str) -> str:
    """The same JSON, with what Claude Code would substitute or run as escapes."""
    return re.sub(rf"{_SUBSTITUTED}|{_NEXT_TO_TICK}", json_escape, text)


def calm_markdown(text: str) -> str:
    """Markdown outside code spans that reads the same, and in which Claude Code finds nothing to act on."""
    return ATTACHMENT.sub(r"`\g<0>`", re.sub(_NEXT_TO_TICK, "&#33;", _calm(text)))


def escape_start(line: str, dialect: Dialect) -> str:
    """A line of escaped text that cannot start a heading, a list, a quote or a directive."""
    marker = _BLOCK_MARKER.match(line)
    return marker[0][:-1] + _literal(marker[0][-1], dialect) + line[marker.end() :] if marker else line


def printable(text: str) -> str:
    """The text with control codes spelt out as JSON spells them."""
    return _UNPRINTABLE.sub(json_escape, text)


@lru_cache(maxsize=4096)
def code_span(text: str, language: str, dialect: Dialect) -> str:
    """Code within a line."""
    text = _respell(text.replace("\n", " "), language, dialect)
    ticks = _longer_than_any_run(text, at_least=1)
    padding = " " if "`" in (text[:1], text[-1:]) or (text[:1] == text[-1:] == " " and text.strip()) else ""
    span = f"{ticks}{padding}{text or ' '}{padding}{ticks}"
    return f"<code>{_inert_html(text)}</code>" if is_live(span, dialect) else span


def code_block(text: str, language: str, dialect: Dialect) -> str:
    """A fenced block, or HTML where a fence would not stop its content from being run or expanded."""
    text = _respell(text.removesuffix("\n"), language, dialect)
    if is_live(text, dialect):
        return f"<pre><code>{_inert_html(text)}</code></pre>"
    fence = _longer_than_any_run(text, at_least=3)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9+-]*", language):
        language = "text"
    return f"{fence}{language}\n{text}\n{fence}"


def is_live(code: str, dialect: Dialect) -> bool:
    """Whether the reader would act on something in this code."""
    pattern = {"agent": _LIVE_FOR_AGENTS, "python-markdown": _LIVE_IN_MKDOCS}.get(dialect)
    return bool(pattern and pattern.search(code))


def _respell(code: str, language: str, dialect: Dialect) -> str:
    """JSON or a shell line with the same meaning, in a spelling that Claude Code leaves alone."""
    if dialect != "agent" or not _LIVE_FOR_AGENTS.search(code):
        return code
    if language == "json":
        return calm_json(code)
    if language == "bash":
        return _SHELL_QUOTING.sub(_split_single_quotes, code)
    return code


def _split_single_quotes(piece: re.Match[str]) -> str:
    return re.sub(rf"{_SUBSTITUTED}|!(?=`)|[`~](?=!)", r"\g<0>''", piece[0]) if piece["single"] else piece[0]


def _inert_html(code: str) -> str:
    return re.sub(r"[&<>$!@`*_\[\]{}\\|~^:=+#]|(?<=-)-", lambda found: _reference(found[0]), code)


def _longer_than_any_run(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def _literal(character: str, dialect: Dialect) -> str:
    # Python-Markdown honours a backslash before few characters, and its extensions read `\[` as maths.
    return _reference(character) if dialect == "python-markdown" else f"\\{character}"


def _reference(character: str) -> str:
    return {"<": "&lt;", ">": "&gt;", "&": "&amp;"}.get(character) or f"&#{ord(character)};"


def json_escape(character: re.Match[str]) -> str:
    """A matched character as JSON escapes it."""
    return f"\\u{ord(character[0]):04x}"
