"""Intercepts what a command writes to stdout and stderr.

We wrap the streams' `write` instead of replacing the streams, because logging handlers and consoles hold
on to the originals, and because concurrent calls each need their own capture.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_capture: ContextVar[list[str] | None] = ContextVar("capture", default=None)
_secrets: list[str] = []


@contextmanager
def captured(printed: list[str] | None) -> Iterator[None]:
    """Collect what this call prints to stdout, or with `None` let it through again."""
    if printed is not None:
        sys.stdout.flush()
        _intercept_stream(sys.stdout, capturable=True)
    token = _capture.set(printed)
    try:
        yield
    finally:
        _capture.reset(token)


@contextmanager
def masked(secrets: Iterable[str]) -> Iterator[None]:
    """Hide these texts in whatever any thread prints."""
    _intercept_stream(sys.stdout, capturable=True)
    _intercept_stream(sys.stderr, capturable=False)
    added = list(secrets)
    _secrets.extend(added)
    try:
        yield
    finally:
        for secret in added:
            _secrets.remove(secret)


def _intercept_stream(stream: Any, *, capturable: bool) -> None:
    _intercept(stream, capturable=capturable)
    _intercept(getattr(stream, "buffer", None), capturable=capturable)


def _intercept(stream: Any, *, capturable: bool) -> None:
    if not hasattr(stream, "__dict__") or "write" in vars(stream):
        return
    write = stream.write

    def intercepted(text: Any) -> int:
        if capturable and (printed := _capture.get()) is not None:
            printed.append(text if isinstance(text, str) else bytes(text).decode(errors="replace"))
        else:
            write(_without_secrets(text) if _secrets else text)
        return len(text)

    stream.write = intercepted


def _without_secrets(text: Any) -> Any:
    from tooli.runtime.masking import mask

    if isinstance(text, str):
        return mask(text, sorted(_secrets, key=len, reverse=True))
    return _without_secrets(bytes(text).decode(errors="surrogateescape")).encode(errors="surrogateescape")
