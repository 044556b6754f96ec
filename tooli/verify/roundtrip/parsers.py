"""Reads a command line with the tool's own parser, into a form that equal calls share. Nothing runs."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from tooli.errors import InputError
from tooli.runtime.app import Tooli
from tooli.runtime.check import Mismatch, Schema, without_null
from tooli.runtime.defaults import published_default
from tooli.runtime.flags import QUESTIONS
from tooli.runtime.main import request_of
from tooli.runtime.params import ABSENT
from tooli.runtime.parser import CommandLine
from tooli.sources.address import address_of, data_path
from tooli.sources.loading import import_app
from tooli.sources.python.child import Child, child_for
from tooli.sources.tool import Target
from tooli.sources.tooli_app import check_line
from tooli.spec import lines
from tooli.spec.arguments import json_value, to_values
from tooli.spec.model import ParamSpec, ToolSpec


@dataclass(frozen=True)
class Call:
    """What a command line asks for."""

    command: str
    values: dict[str, Any]
    """By parameter, without those that only repeat a default, and without the choice of output mode."""
    confirmed: bool = False
    """Whether it has the `--yes` that it needs."""
    input_files: dict[str, str] = field(default_factory=dict)
    """Those of `values` that name a file which could be piped in instead."""

    @property
    def is_preview(self) -> bool:
        return bool(self.values.get("dry_run"))

    @property
    def real_values(self) -> dict[str, Any]:
        """The values that a dry run shares with the call that it previews."""
        return {name: value for name, value in self.values.items() if name != "dry_run"}


class OnlyAsksError(InputError):
    """The line asks for help, a schema or the version."""

    def __init__(self) -> None:
        super().__init__("The line asks about the tool, and runs no command.")


Parse = Callable[[tuple[str, ...]], Call]
"""From the words after the program. Raises `InputError` for a line that the tool refuses."""


def tool_calls(spec: ToolSpec, shell_text: str) -> list[tuple[str, ...]]:
    """For each call of the tool in some shell code, the words after the program."""
    return [call.words[len(spec.program) :] for call in lines.calls_in(spec, shell_text)]


@contextmanager
def parser_of_app(app: Tooli) -> Iterator[Parse]:
    """The parser of a tooli app in this process."""
    yield cache(partial(_tooli_call, app))


@contextmanager
def parser_of_target(target: Target, spec: ToolSpec) -> Iterator[Parse]:
    """The parser of whatever `spec` was loaded from. A saved manifest has none, and is refused."""
    if spec.conventions or data_path(target):
        yield cache(partial(_tooli_call, import_app(target)))
        return
    with child_for(address_of(target)) as child:
        child.describe(target.name, target.folder.absolute(), True)
        yield cache(partial(_foreign_call, spec, child))


def _tooli_call(app: Tooli, args: tuple[str, ...]) -> Call:
    check_line(app, args)
    line = CommandLine(app, args)
    command = line.route.command
    if command is None or line.last_of(QUESTIONS):
        raise OnlyAsksError
    request = request_of(line)
    values = {
        param.name: _tidied(value, param.schema)
        for param, value in request.values.items()
        if _tidied(value, param.schema) != _tidied(published_default(param), param.schema)
    }
    values |= {param.name: os.path.normpath(file) for param, file in request.files.items() if file != "-"}
    values |= {
        name: value for name in ("dry_run", "limit", "cursor") if (value := request.controls.get(name))
    }
    if fields := request.controls.get("fields"):
        values["fields"] = ",".join(sorted(name.strip() for name in fields.split(",")))

    own_yes = command.own_switch("yes") if command.needs_confirmation else None
    says_yes = bool(own_yes and values.pop(own_yes.name, False)) or request.controls.get("yes", False)
    confirmed = says_yes and command.needs_confirmation and "dry_run" not in values
    files = {
        param.name: values[param.name] for param in request.files if param.stdin and param.name in values
    }
    return Call(line.route.name, values, confirmed, files)


def _foreign_call(spec: ToolSpec, child: Child, args: tuple[str, ...]) -> Call:
    """Click, Typer and argparse say whether they accept the line. The spec says where each word goes."""
    if args[-1:] in (("--help",), ("--version",)):
        raise OnlyAsksError
    [refusal] = child.refusals([args])
    called = lines.command_called(spec, args)
    if refusal or called is None:
        raise InputError(refusal or "The line runs no command.")
    command, rest = called
    before = [word for word in args[: len(args) - len(rest)] if word not in command.name.split()]
    values: dict[str, Any] = {"options before the command": before} if before else {}
    given = to_values(command, rest)
    if given is None:
        return Call(command.name, {**values, "words": list(rest)})
    for param in command.params:
        if uses := given.get(param.name):
            value = _foreign_value(param, [word for use in uses for word in use])
            default = param.schema.get("default", False if param.kind == "flag" else ABSENT)
            values |= {param.name: value} if value != _tidied(default, param.schema) else {}
    return Call(command.name, values)


def _foreign_value(param: ParamSpec, words: list[str]) -> Any:
    with suppress(Mismatch):
        return _tidied(json_value(param, words), param.schema)
    return words


def _tidied(value: Any, schema: Schema) -> Any:
    """`./src/` and `src` are one path."""
    shape = without_null(schema)
    if isinstance(value, list) and isinstance(shape.get("items"), dict):
        return [_tidied(item, shape["items"]) for item in value]
    return os.path.normpath(value) if isinstance(value, str) and shape.get("format") == "path" else value
