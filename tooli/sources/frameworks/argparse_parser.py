"""Tries command lines on an argparse app's own parser, without running any of its actions or types."""

import argparse
import copy
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any, NoReturn

from tooli.errors import InputError, did_you_mean
from tooli.sources.frameworks.argparse_tree import subcommands
from tooli.sources.tooli_app import is_placeholder


class _Answered(Exception):
    """The line has `--help` or `--version`, which ends the program before anything else is checked."""


class LineCheck:
    """Parses with stand-ins for the app's parsers, which share their grammar and none of their code."""

    def __init__(self, root: ArgumentParser, method: str) -> None:
        inert = _InertParser(root)
        self._parse = inert.parse_known_intermixed_args if "intermixed" in method else inert.parse_known_args
        self._allows_unknown = "known" in method

    def __call__(self, args: Sequence[str]) -> None:
        try:
            parsed, unknown = self._parse(args)
        except _Answered:
            return
        if unknown and not self._allows_unknown:
            hint = did_you_mean(unknown[0].partition("=")[0], parsed.flags)
            raise InputError(f"unrecognized arguments: {' '.join(unknown)}.{hint}")


class _InertParser(ArgumentParser):
    """A parser's own tables, with each action replaced by one that does nothing."""

    def __init__(self, parser: ArgumentParser) -> None:
        vars(self).update({name: value for name, value in vars(parser).items() if not callable(value)})
        self.formatter_class = argparse.HelpFormatter
        self.exit_on_error = True
        self.fromfile_prefix_chars = None

        inert = {action: _InertAction(action, action is subcommands(parser)) for action in parser._actions}
        self._actions = list(inert.values())
        self._option_string_actions = {
            flag: inert[each] for flag, each in parser._option_string_actions.items()
        }
        self._mutually_exclusive_groups = [copy.copy(group) for group in parser._mutually_exclusive_groups]
        for group in self._mutually_exclusive_groups:
            group._group_actions = [inert[action] for action in group._group_actions if action in inert]
        self._defaults = {"flags": list(parser._option_string_actions)}

    def error(self, message: str) -> NoReturn:
        raise InputError(message)

    def _get_value(self, action: Action, arg_string: str) -> Any:
        if action.type in (int, float) and not is_placeholder(arg_string):
            return super()._get_value(action, arg_string)
        return arg_string

    def _check_value(self, action: Action, value: Any) -> None:
        # A choice can be judged only when the word has not skipped a conversion of the app's own.
        is_converted = action.type in (None, str, int, float)
        if is_converted and value is not _OMITTED and value != [] and not is_placeholder(str(value)):
            super()._check_value(action, value)


_OMITTED = object()


def _ends_program(action: Action) -> bool:
    """Whether it prints the help or the version at once, and does not only store `True`."""
    if isinstance(action, argparse._HelpAction | argparse._VersionAction):
        return True
    is_question = action.nargs == 0 and bool({"--help", "--version"} & set(action.option_strings))
    return is_question and not isinstance(action, argparse._StoreConstAction)


class _InertAction(Action):
    def __init__(self, action: Action, holds_commands: bool) -> None:
        vars(self).update(vars(action))
        self.dest = argparse.SUPPRESS if action.dest == argparse.SUPPRESS else f"given {action.dest}"
        self.metavar = action.metavar or (None if holds_commands else action.dest)
        self.default = self.const = _OMITTED
        self.deprecated = False
        self._holds_commands = holds_commands
        self._ends_program = _ends_program(action)
        self._parsers: dict[str, _InertParser] = {}

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, option_string: str | None = None
    ) -> None:
        if self._ends_program:
            raise _Answered
        if not self._holds_commands:
            return

        name, *args = values
        choices: Any = self.choices
        if name not in choices:
            parser.error(f"'{name}' is not a command.")
        if name not in self._parsers:
            self._parsers[name] = _InertParser(choices[name])
        parsed, unknown = self._parsers[name].parse_known_args(args)
        namespace.flags = parsed.flags
        vars(namespace).setdefault(argparse._UNRECOGNIZED_ARGS_ATTR, []).extend(unknown)
