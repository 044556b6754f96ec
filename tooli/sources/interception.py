"""Runs a program's own code until the moment at which it would parse its command line."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from tooli.sources.frameworks.kinds import kind_of

_PARSING_METHODS = frozenset({"__call__", "make_context", "parse_args", "parse_known_args", "print_help"})


@dataclass(frozen=True)
class Caught:
    """An app, and how its program was about to use it."""

    app: Any
    settings: dict[str, Any] = field(default_factory=dict)
    """What a Click program passed to its context, such as `auto_envvar_prefix`."""
    allows_unknown: bool = False
    """An argparse program keeps the words that its parser does not know."""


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
            return Caught(app, settings=dict(values.get("extra", {})))
        case "argparse", "print_help":
            return Caught(app)
        case "argparse", "parse_args" | "parse_known_args" if frame.f_globals["__name__"] == "argparse":
            return _argparse_call(app, values["args"], strict=frame.f_code.co_name == "parse_args")
    return None


def _argparse_call(parser: Any, args: Any, *, strict: bool) -> Caught | None:
    """A parser that only collects defaults, or picks out `--config` first, is not the program's."""
    asks_for_help = args is None or "--help" in args
    answers_help = "--help" in parser._option_string_actions
    return Caught(parser, allows_unknown=not strict) if asks_for_help and (strict or answers_help) else None
