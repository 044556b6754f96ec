"""Runs each tool call on a thread of its own, so that a slow or failing one leaves the others alone."""

import asyncio
import math
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import anyio
import anyio.to_thread
from mcp import ServerSession, types

from tooli.errors import InternalError, ToolError
from tooli.mcp.results import sendable, tool_result
from tooli.mcp.tools import ServedTool
from tooli.runtime.context import Caller
from tooli.runtime.invoke import invoke, meta_of
from tooli.runtime.outcome import Outcome
from tooli.runtime.request import Request

MAX_RUNNING_CALLS = 256
_UNTHROTTLED_REPORTS = 100
_SECONDS_BETWEEN_REPORTS = 0.1


class Calls:
    """The calls that one server is running."""

    def __init__(self) -> None:
        self._threads = anyio.CapacityLimiter(MAX_RUNNING_CALLS)
        self._running = 0
        self._lock = threading.Lock()
        self._folder = os.getcwd()  # noqa: PTH109

    async def run(
        self, tool: ServedTool, arguments: Mapping[str, Any], session: ServerSession
    ) -> types.CallToolResult:
        """The result of one call. Whatever the command does, there is one."""
        client = _Client(session)
        try:
            return await anyio.to_thread.run_sync(
                self._run, tool, arguments, client, abandon_on_cancel=True, limiter=self._threads
            )
        finally:
            client.is_waiting = False

    async def finish(self, within: float) -> None:
        """Give the calls that have arrived up to `within` seconds to end."""
        with anyio.move_on_after(within):
            is_busy = True
            while is_busy:
                is_busy = self._running > 0
                await anyio.sleep(0.05)

    def _run(self, tool: ServedTool, arguments: Mapping[str, Any], client: Caller) -> types.CallToolResult:
        with self._counted():
            outcome = _outcome(tool, arguments, client)
            sys.stderr.write(outcome.printed)
            return tool_result(outcome, tool.result_schema)

    @contextmanager
    def _counted(self) -> Iterator[None]:
        with self._lock:
            self._running += 1
        try:
            yield
        finally:
            with self._lock, suppress(OSError):
                self._running -= 1
                if not self._running:  # A command that changed folder must not move the later ones.
                    os.chdir(self._folder)


def _outcome(tool: ServedTool, arguments: Mapping[str, Any], client: Caller) -> Outcome:
    request = Request(tool.route)
    try:
        request.fill(arguments, remote=True)
        return invoke(request, client)
    except ToolError as error:
        return Outcome(meta_of(tool.route), error)
    except BaseException as error:
        # Such as KeyboardInterrupt. Its text has not been masked, so only its kind is told.
        return Outcome(meta_of(tool.route), InternalError(f"The command raised {type(error).__name__}."))


class _Cancelled(SystemExit):
    """Ends a command whose client no longer waits. As a `SystemExit` it passes `except Exception`."""


class _Client(Caller):
    """An MCP client, as the thread that runs its call sees it."""

    def __init__(self, session: ServerSession) -> None:
        self.is_waiting = True
        self._session = session
        self._loop = asyncio.get_running_loop()
        self._reports = 0
        self._reported_at = 0.0
        self._reported = -math.inf
        self._done = 0.0
        self._earlier_stages = 0.0

    def progress(self, done: float, total: float | None, message: str) -> None:
        if not self.is_waiting:
            raise _Cancelled
        # The protocol wants progress to rise, so a second loop counts on from the first.
        if done < self._done:
            self._earlier_stages += self._done
        self._done = done
        progress = self._earlier_stages + done
        if progress > self._reported and (done == total or self._is_due()):
            self._report(progress, None if total is None else self._earlier_stages + total, message)

    def _is_due(self) -> bool:
        waited = time.monotonic() - self._reported_at
        return self._reports < _UNTHROTTLED_REPORTS or waited >= _SECONDS_BETWEEN_REPORTS

    def _report(self, progress: float, total: float | None, message: str) -> None:
        self._reports += 1
        self._reported, self._reported_at = progress, time.monotonic()
        report = self._session.report_progress(progress, total, sendable(str(message)) or None)
        # Waiting keeps the reports ahead of the result. One that is lost is no fault of the command's.
        asyncio.run_coroutine_threadsafe(report, self._loop).exception()
