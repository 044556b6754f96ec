"""Turns a `cli` endpoint and its parameters into an argument list."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from tooli.errors import StateError
from tooli.formats.aitool.model import Definition
from tooli.formats.aitool.placeholders import Placeholder, split
from tooli.run.http import as_text
from tooli.run.process import plain_word

_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "fish", "cmd", "powershell", "pwsh"})
_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]*|/c|--?command", re.IGNORECASE)
_OPTION = re.compile(r"--?[A-Za-z][\w-]*")

_Word = list[str | Placeholder]


@dataclass(frozen=True)
class Invocation:
    """One start of a program."""

    argv: list[str]
    stdin: str | None
    """The parameters that no argument takes, as a JSON object."""


def build_invocation(
    definition: Definition, params: Mapping[str, Any], variables: Mapping[str, str]
) -> Invocation:
    """Each entry of `args` is one argument. One that takes an absent parameter is left out with its flag."""
    templates: list[str] = definition.endpoint.get("args", [])
    program = _program(definition)
    words = [list(split(template, definition.parameters)) for template in templates]
    program_words: list[_Word] = [[word] for word in program]
    _refuse_shell_script(definition, program_words + words)

    args: list[str] = []
    for index, word in enumerate(words):
        filled = _fill(word, params, variables, guarded="--" not in templates[:index])
        follows_flag = index > 0 and len(word) == 1 and _OPTION.fullmatch(templates[index - 1])
        if not filled and follows_flag:
            args.pop()
        args += filled

    placed = {each.name for each in definition.placeholders}
    rest = {name: value for name, value in params.items() if name not in placed}
    return Invocation([*program, *args], as_text(rest) if rest else None)


def _program(definition: Definition) -> list[str]:
    """The command's words. A relative path to the program starts at the definition's folder."""
    command = definition.endpoint["command"]
    folder = definition.file.parent if definition.file else Path()
    try:
        first, *others = [command] if (folder / command).is_file() else shlex.split(command)
    except (ValueError, OSError) as error:
        raise StateError(f"The command of {definition.name} cannot be read: {command!r}.") from error
    is_beside_file = "/" in first and (folder / first).is_file()
    return [str((folder / first).absolute()) if is_beside_file else first, *others]


def _fill(word: _Word, params: Mapping[str, Any], variables: Mapping[str, str], guarded: bool) -> list[str]:
    """The arguments for one template: none for an absent value, and one for each item of a list."""
    choices: list[list[str]] = []
    for part in word:
        if isinstance(part, str):
            choices.append([part])
            continue
        value = (variables if part.is_variable else params).get(part.name)
        items = value if isinstance(value, list) else [] if value is None else [value]
        choices.append([as_text(item) for item in items])
    combinations = list(product(*choices))
    for pieces in combinations if guarded else ():
        _refuse_option(word, pieces)
    return ["".join(pieces) for pieces in combinations]


def _refuse_option(word: _Word, pieces: Sequence[str]) -> None:
    """A value may not start an option, nor turn the template's short option into a long one."""
    before = ""
    for part, piece in zip(word, pieces, strict=True):
        if isinstance(part, Placeholder) and not part.is_variable and before in ("", "-"):
            plain_word(piece, part.name)
        before += piece


def _refuse_shell_script(definition: Definition, words: Sequence[_Word]) -> None:
    """A shell would run a value that is written into its script. As a later argument, `$1`, it is safe."""
    in_shell = script_is_next = False
    for word in words:
        text = "".join(part for part in word if isinstance(part, str))
        if script_is_next and any(isinstance(part, Placeholder) and not part.is_variable for part in word):
            raise StateError(
                f"{definition.name} writes a parameter into a shell script, where its value would be run.",
                code="E3031",
                suggestion='Pass it after the script, as in ["-c", "echo \\"$1\\"", "sh", "{text}"].',
            )
        script_is_next = in_shell and (
            bool(_SCRIPT_FLAG.fullmatch(text)) or (script_is_next and text.startswith("-"))
        )
        in_shell = in_shell or Path(text).stem.lower() in _SHELLS
