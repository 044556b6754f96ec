"""What the caller and its worker say to each other: a `Request`, and then command lines to check."""

import io
import pickle
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from tooli.errors import ToolError, ToolTimeoutError
from tooli.sources.address import Address

TIMEOUT_VARIABLE = "TOOLI_LOAD_TIMEOUT"

# Precedes each message, because a `.pth` file can print before the worker takes over stdout.
_MARK = b"tooli-message\n"
_PLAIN_TYPES: tuple[type[Any], ...] = (int, float, dict, list, tuple)


@dataclass(frozen=True)
class Request:
    """What the worker is to describe."""

    address: Address
    name: str | None
    folder: Path
    may_call: bool
    timeout: float


def hung(address: Address, timeout: float, place: str = "") -> ToolError:
    """The error for an app that is still busy at the limit."""
    return ToolTimeoutError(
        f"{address} hangs: loading it timed out after {timeout:g} s{place}.",
        suggestion=f"Move that work into a command, or allow more seconds with {TIMEOUT_VARIABLE}.",
    )


def send(pipe: IO[bytes], message: object) -> None:
    """Write one message. Pickle, because reading a spec back from JSON would cost pydantic's import."""
    content = io.BytesIO()
    _PlainPickler(content).dump(message)
    pipe.write(_MARK + content.getvalue())
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """The next message, or None if the other side is gone."""
    for line in pipe:
        if line.endswith(_MARK):
            with suppress(EOFError):
                return pickle.load(pipe)
    return None


class _PlainPickler(pickle.Pickler):
    """Leaves out the app's own classes, which the caller would have to import."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Path):  # Its pickle differs between Python versions.
            return _path, (str(value),)
        if type(value).__module__.partition(".")[0] in ("builtins", "tooli"):
            return NotImplemented
        if isinstance(value, ToolError):
            base = next(each for each in type(value).__mro__ if each.__module__ == ToolError.__module__)
            return base, (value.message, value.code, value.suggestion)
        for plain in _PLAIN_TYPES:
            if isinstance(value, plain):
                return plain, (plain(value),)
        return str, (str.__str__(value) if isinstance(value, str) else str(value),)


def _path(text: str) -> Path:
    return Path(text)
