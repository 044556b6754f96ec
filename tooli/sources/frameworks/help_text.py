"""Tidies authors' help, and takes the command lines out of it."""

import inspect
import re
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tooli.spec import shell

_COLOUR_OR_ADDRESS = re.compile(r"\x1b\[[0-9;]*m| at 0x[0-9a-f]+(?=>)")
_PARAGRAPH_BREAK = re.compile(r"\n(?:[ \t]*\n)+")
_LABEL = r"(?:(?:usage |common )?examples?(?: usage)?|for example|e\.g\.|usage)"
_ONLY_A_LABEL = re.compile(rf"[\s#*]*{_LABEL}[:*]*\s*|\s*(?:```\w*|-{{3,}})?\s*", re.IGNORECASE)
_LEAD = re.compile(rf"(?P<indent>\s*)(?P<label>{_LABEL}:\s*)?(?P<prompt>[$%>] |`)?", re.IGNORECASE)
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\$`])*\"""")
_NEEDS_READER_OR_SHELL = re.compile(r"[|&;<>()$`*?{\[]|\.\.\.|(?<!\S)~")
_REMARK = re.compile(r"(?:\s+#\s*|\s{2,}(?=[A-Z][a-z]* [a-z]))([^'\"]*)$")
_MAX_CONTINUATIONS = 30


@dataclass(frozen=True)
class HelpLine:
    """A call of the program that its help shows."""

    args: tuple[str, ...]
    remark: str


@dataclass(frozen=True)
class _Entry:
    """One line of help, with its continuations if it is a call."""

    text: str
    call: HelpLine | None = None


def tidy(*texts: object) -> str:
    """Help texts as one, without colours, the indentation of docstrings, or what follows Click's `\\f`."""
    cleaned = (inspect.cleandoc(_portable(str(text)).partition("\f")[0]) for text in texts if text)
    paragraphs = (paragraph for text in cleaned for paragraph in _PARAGRAPH_BREAK.split(text))
    return "\n\n".join(filter(str.strip, map(_unmark, paragraphs))).rstrip()


def keep_lines(text: str) -> str:
    """Indented, which is how a description says that its lines are not to be joined."""
    return textwrap.indent(textwrap.dedent(text), "    ")


def _portable(text: str) -> str:
    """Authors write defaults into help with f-strings, and those may be facts about this machine or day."""
    for pattern, neutral in _local_facts():
        text = pattern.sub(neutral, text)
    return _COLOUR_OR_ADDRESS.sub("", text)


@cache
def _local_facts() -> list[tuple[re.Pattern[str], str]]:
    # A folder as short as `/usr` or `/app` is more likely something that the author typed.
    folders = {entry: "…" for entry in (sys.prefix, *sys.path) if len(Path(entry).parts) > 2}
    folders.update({str(Path.cwd()): ".", str(Path.home()): "~"})
    folders.pop("/", None)
    longest_first = sorted(folders, key=len, reverse=True)
    return [
        *((re.compile(rf"(?<![\w/]){re.escape(each)}(?![\w-])"), folders[each]) for each in longest_first),
        (re.compile(time.strftime("%Y-%m-%d") + r"(?:[T ]\d\d:[\d:.+]*\d)?"), "today"),
    ]


def _unmark(paragraph: str) -> str:
    """Click keeps the lines that follow a `\\b`."""
    before, mark, kept = paragraph.partition("\b")
    kept = re.sub(r"^[ \t]*\x08[ \t]*\n?|\x08", "", kept.lstrip(" ").lstrip("\n"), flags=re.MULTILINE)
    return "\n".join(filter(str.strip, (before.rstrip(), keep_lines(kept)))) if mark else paragraph


def take_calls(text: str, program: str, adopt: Callable[[HelpLine], bool]) -> str:
    """Offer each call in the help to `adopt`, and give the help that remains.

    A call that is refused is dropped, since it would not run. One that is adopted stays where prose needs it.
    """
    kept: list[str] = []
    for paragraph in text.split("\n\n"):
        entries = list(_entries(paragraph, program, follows_colon=bool(kept) and kept[-1].endswith(":")))
        calls = [entry for entry in entries if entry.call]
        if not calls:
            kept.append(paragraph)
            continue

        refused = [entry for entry in calls if entry.call and not adopt(entry.call)]
        has_prose = any(not (entry.call or _is_filler(entry.text)) for entry in entries)
        while kept and not has_prose and _ONLY_A_LABEL.fullmatch(kept[-1]):
            kept.pop()
        if has_prose or (kept and kept[-1].endswith(":")):
            kept.append("\n".join(_shown(entry) for entry in entries if entry not in refused))
    return "\n\n".join(filter(str.strip, kept))


def _shown(entry: _Entry) -> str:
    return keep_lines(entry.text) if entry.call and entry.text.startswith(("$", "%")) else entry.text


def _is_filler(line: str) -> bool:
    return bool(_ONLY_A_LABEL.fullmatch(line)) or line.lstrip().startswith("#")


def _entries(paragraph: str, program: str, *, follows_colon: bool) -> Iterator[_Entry]:
    lines = iter(paragraph.split("\n"))
    is_expected, above = follows_colon, ""
    for line in lines:
        lead = _LEAD.match(line)
        assert lead
        words = line[lead.end() :].split()
        is_set_apart = is_expected or lead.end() > 0 or (len(words) > 1 and words[1].startswith("-"))
        is_sentence = bool(re.search(r"[a-z][.,:]$", line)) and not lead["prompt"]
        if words[:1] != [program] or not is_set_apart or is_sentence:
            is_expected, above = line.endswith(":") or _is_filler(line), line
            yield _Entry(line)
            continue

        text = _continued(line, lead.end(), lines)
        command = text[lead.end() :].removesuffix("`") if lead["prompt"] == "`" else text[lead.end() :]
        yield _Entry(text, _call(command, above))
        is_expected, above = True, ""


def _continued(line: str, start: int, following: Iterator[str]) -> str:
    for _ in range(_MAX_CONTINUATIONS):
        is_open = line.endswith("\\") or shell.has_open_quote(_REMARK.sub("", line[start:]))
        if not is_open or (more := next(following, None)) is None:
            break
        line += f"\n{more}"
    return line


def _call(command: str, above: str) -> HelpLine | None:
    """None for a line that only a shell or a reader can complete: a pipe, a glob, a usage pattern."""
    trailing = _REMARK.search(command)
    command = command[: trailing.start()] if trailing else command
    if shell.has_open_quote(command) or _NEEDS_READER_OR_SHELL.search(_QUOTED.sub("", command)):
        return None
    introduces = above.lstrip().startswith("#") or above.endswith(":")
    remark = trailing[1] if trailing else above if introduces and not _ONLY_A_LABEL.fullmatch(above) else ""
    return HelpLine(next(shell.calls(command)).words[1:], remark.strip(" #:"))
