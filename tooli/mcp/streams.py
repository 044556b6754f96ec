"""Keeps commands, and the processes that they start, away from the server's stdin and stdout."""

import io
import os
import sys
from typing import IO, BinaryIO

_STDIN, _STDOUT, _STDERR = 0, 1, 2


def shield_standard_streams() -> None:
    """From now on stdin is empty, and what is written to stdout goes to stderr. None can be closed."""
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), _STDIN)
    os.dup2(_STDERR, _STDOUT)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    # `with sys.stdout`, `exit()` and a discarded wrapper all close a stream that later calls need.
    for stream in filter(None, (sys.stdin, sys.stdout, sys.stderr)):
        for layer in (stream, getattr(stream, "buffer", stream)):
            vars(layer)["close"] = lambda: None


def take_standard_streams(out: IO[str]) -> tuple[BinaryIO, BinaryIO]:
    """The only way left to the real stdin and to `out`, which is the real stdout.

    They are never given back, so not even the end of the process adds anything to the protocol's messages.
    """
    taken = os.fdopen(os.dup(_STDIN), "rb"), os.fdopen(os.dup(out.fileno()), "wb")
    os.dup2(_STDERR, out.fileno())
    shield_standard_streams()
    return taken
