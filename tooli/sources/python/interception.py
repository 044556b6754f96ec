"""Runs a program's own code until the moment at which it would parse its command line."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from tooli.sources.frameworks.kinds import kind_of

_ARGPARSE_METHODS = ("parse_args", "parse_known_args", "parse_intermixed_args", "parse_known_intermixed_args")
_PARSING_METHODS = frozenset({"__call__", "make_context", "print_help", *_ARGPARSE_METHODS})


@dataclass(frozen=True)
class Caught:
    """An app, and how its program was about to use it."""

    app: Any
    settings: dict[str, Any] = field(default_factory=dict)
    """What a Click program passed to its context, such as `auto_envvar_prefix`."""
    program: str | None = None
    """The `prog_name` that a Click program passed."""
    method: str = "parse_args"
    """How an argparse program parses: it may keep unknown words, or let options come between arguments."""


class _Stop(BaseException):
    """Not an `Exception`, so that the program's own handlers let it through."""


def intercept(start: Callable[[], object]) -> tuple[Caught | None, object]:
    """Call `start`, and stop it when it begins to parse. Gives the app, or else what `start` returned.

    A trace function sees every framework, subclass and vendored copy without importing or patching any.
    """
    caught: list[Caught] = []

    def on_call(frame: FrameType, _event: str, _argument: object) -> None:
        if frame.f_code.co_name in _PARSING_METHODS and (app := _about_to_parse(frame)):
            caught.append(app)
            raise _Stop

    previous, returned = sys.gettrace(), None
    sys.settrace(on_call)
    try:
        returned = start()
    except BaseException:
        if not caught:  # Otherwise it is our own stop, or what the program made of it.
            raise
    finally:
        sys.settrace(previous)
    return next(iter(caught), None), returned


def _about_to_parse(frame: FrameType) -> Caught | None:
    values = frame.f_locals
    app = values.get("self")
    match kind_of(app), frame.f_code.co_name:
        case "tooli", "__call__":
            return Caught(app)
        case "click", "make_context":
            name = values.get("info_name")
            program = None if name == Path(sys.argv[0]).name else name
            return Caught(app, settings=dict(values.get("extra", {})), program=program)
        case "argparse", "print_help":
            return Caught(app)
        case "argparse", method if method in _ARGPARSE_METHODS and frame.f_globals["__name__"] == "argparse":
            return Caught(app, method=method) if _is_final(app, method, values["args"]) else None
    return None


def _is_final(parser: Any, method: str, args: Any) -> bool:
    """A parser that only collects defaults, or picks out `--config` first, is not the program's."""
    is_given_help = args is None or "--help" in args
    return is_given_help and ("known" not in method or "--help" in parser._option_string_actions)
