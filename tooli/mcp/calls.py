"""Runs each tool call on a thread of its own, so that a slow or failing one leaves the others alone."""

import asyncio
import math
import os
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import Any, Self

import anyio
from mcp import ServerSession, types

from tooli.errors import InternalError, ToolError
from tooli.mcp.results import sendable, tool_result
from tooli.mcp.tools import ServedTool
from tooli.mcp.wording import reword
from tooli.runtime.awaiting import spare_loops
from tooli.runtime.context import Caller
from tooli.runtime.invoke import invoke, meta_of
from tooli.runtime.outcome import Outcome
from tooli.runtime.request import Request

MAX_RUNNING_CALLS = 256
_QUICK_CALL_SECONDS = 0.001
_MOMENT = 0.025
_EXIT_CODES: dict[object, int] = {None: 0, KeyboardInterrupt: 130}
_UNTHROTTLED_REPORTS = 100
_SECONDS_BETWEEN_REPORTS = 0.1


class Calls:
    """The calls that one server is running. Leaving the `with` block abandons those that have not ended."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_RUNNING_CALLS, "call")
        self._loops: list[asyncio.Runner] = []
        self._running = 0
        self._lock = threading.Lock()
        self._folder = Path.cwd()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if self._running:  # Python would wait for their threads, perhaps for ever.
            print(f"Calls that were still running when the server ended: {self._running}", file=sys.stderr)
            os._exit(_EXIT_CODES.get(kind, InternalError.exit_code))
        self._threads.shutdown(cancel_futures=True)
        for loop in self._loops:
            loop.close()

    async def run(
        self, tool: ServedTool, arguments: Mapping[str, Any], session: ServerSession
    ) -> types.CallToolResult:
        """The result of one call. Whatever the command does, there is one."""
        client = _Client(session)
        self._count(+1)
        call = self._threads.submit(copy_context().run, self._run, tool, arguments, client)
        try:
            # Most calls end sooner than the event loop could be told that they have.
            return call.result(_QUICK_CALL_SECONDS)
        except TimeoutError:
            return await asyncio.wrap_future(call)
        finally:
            client.is_waiting = False
            if call.cancel():  # It was still waiting for a thread.
                self._count(-1)

    async def finish(self, within: float) -> None:
        """Give the calls that have arrived up to `within` seconds to end and be answered."""
        with anyio.move_on_after(within):
            await anyio.sleep(_MOMENT)  # For the last request to become a call.
            while self._running:
                await anyio.sleep(_MOMENT)
            await anyio.sleep(_MOMENT)  # For the last result to become a reply.

    def _run(self, tool: ServedTool, arguments: Mapping[str, Any], client: Caller) -> types.CallToolResult:
        spare_loops.set(self._loops)
        try:
            outcome = _outcome(tool, arguments, client)
            sys.stderr.write(outcome.printed)
            if outcome.error:
                reword(outcome.error, tool.route)
            return tool_result(outcome, tool.result_schema)
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        with self._lock, suppress(OSError):
            self._running += change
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
