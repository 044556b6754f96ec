"""Runs async commands from ordinary code."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any

spare_loops: ContextVar[list[asyncio.Runner] | None] = ContextVar("spare_loops", default=None)
"""Where a server keeps unused loops for later calls. Making one takes longer than a small command does."""

_MOST_SPARES = 16  # Each holds three file descriptors.
_DONE = object()
_LEFTOVERS = (
    "_ready",
    "_transports",
    "_asyncgens",
    "_default_executor",
    "_exception_handler",
    "_task_factory",
)


class EventLoop:
    """One loop for a whole call, so that a callback's connections still work in the command."""

    def __init__(self) -> None:
        self._spares = spare_loops.get()
        self._runner = self._spare() or asyncio.Runner(loop_factory=asyncio.new_event_loop)
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            self._thread = None
        else:
            # A thread can run only one loop, and the caller's is running.
            self._thread = ThreadPoolExecutor(1)

    def resolve(self, pending: Any) -> Any:
        """The value of an awaitable, or an ordinary iterator over an async one."""
        if isinstance(pending, AsyncIterator):
            return self._rows(pending)
        value = self._wait(pending)
        return self._rows(value) if isinstance(value, AsyncIterator) else value

    def close(self) -> None:
        spares = self._spares
        if spares is not None and len(spares) < _MOST_SPARES and _is_as_new(self._runner.get_loop()):
            spares.append(self._runner)
        else:
            self._call(self._runner.close)
        if self._thread:
            self._thread.shutdown()

    def _spare(self) -> asyncio.Runner | None:
        with suppress(IndexError):  # Another thread may take the last one at any moment.
            return (self._spares or []).pop()
        return None

    def _rows(self, rows: AsyncIterator[Any]) -> Iterator[Any]:
        while (row := self._wait(anext(rows, _DONE))) is not _DONE:
            yield row

    def _wait(self, pending: Awaitable[Any]) -> Any:
        try:
            return self._call(lambda: self._runner.get_loop().run_until_complete(pending))
        except BaseException:
            self._spares = None  # A timeout may have struck in the middle of the loop's own code.
            raise

    def _call(self, work: Callable[[], Any]) -> Any:
        return self._thread.submit(copy_context().run, work).result() if self._thread else work()


def _is_as_new(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether a call left nothing on the loop. Only its private state tells; an unknown kind never is."""
    state = getattr(loop, "__dict__", {})
    return (
        not any(state.get(name, True) for name in _LEFTOVERS)
        and all(timer.cancelled() for timer in state["_scheduled"])
        and len(state["_selector"].get_map()) == 1  # The loop's own wake-up socket.
        and not asyncio.all_tasks(loop)
    )
