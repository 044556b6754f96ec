"""The stdio transport."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import IO, Any, BinaryIO

from mcp import stdio_server

from tooli.mcp.calls import Calls
from tooli.mcp.resources import Describe
from tooli.mcp.server import build_server
from tooli.mcp.streams import take_standard_streams
from tooli.runtime.app import Tooli

_GRACE_SECONDS = 5


def serve_stdio(app: Tooli, describe: Describe, out: IO[str]) -> None:
    """Serve one client until it closes stdin. `out` is the process's real stdout."""
    requests, replies = take_standard_streams(out)
    calls = Calls()
    server = build_server(app, describe, calls)
    # The SDK's own files take three trips to a thread for each call, and block Ctrl-C while they read.
    files: tuple[Any, Any] = _lines(requests, calls), _Writer(replies)

    async def run() -> None:
        async with stdio_server(*files) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    with calls:
        asyncio.run(run())


async def _lines(requests: BinaryIO, calls: Calls) -> AsyncIterator[str]:
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        with suppress(RuntimeError):  # The loop has closed.
            try:
                for line in requests:
                    loop.call_soon_threadsafe(lines.put_nowait, line)
            finally:
                loop.call_soon_threadsafe(lines.put_nowait, b"")

    threading.Thread(target=read, daemon=True).start()
    while line := await lines.get():
        yield line.decode(errors="replace")
    await calls.finish(within=_GRACE_SECONDS)


class _Writer:
    """Blocks while the pipe is full, which holds up only the client that is not reading it."""

    def __init__(self, replies: BinaryIO) -> None:
        self._replies = replies

    async def write(self, text: str) -> None:
        with suppress(BrokenPipeError):  # The client has gone, and the end of its requests follows.
            self._replies.write(text.encode())
            self._replies.flush()

    async def flush(self) -> None:
        """`write` has."""
