"""What every framework's parser is reduced to."""

from collections.abc import Callable, Sequence

from tooli.errors import ToolError

Check = Callable[[Sequence[str]], None]
"""Raises a `ToolError` unless the app's parser accepts the words after the program."""


def refusal(check: Check, args: Sequence[str]) -> str | None:
    """Why the parser refuses the words, if it does, with the code of that error if it has its own."""
    try:
        check(args)
    except ToolError as error:
        is_specific = error.code != error.default_code
        return f"{error.message} ({error.code})" if is_specific else error.message
    return None
