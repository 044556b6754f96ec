"""uvicorn's HTTP connection, with two repairs."""

import asyncio
from typing import Any

from uvicorn.protocols.http.auto import AutoHTTPProtocol


class Connection(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """Sends a small reply as one packet, and is freed as soon as it is lost."""

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(_JoiningTransport(transport))

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        # uvicorn keeps a connection that was reset until its keep-alive ends, and older clients reset many.
        if self.timeout_keep_alive_task:
            self.timeout_keep_alive_task.cancel()


class _JoiningTransport:
    """Holds a reply's head for the body that follows it. Two writes would wake the client twice."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head = b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if data.startswith(b"HTTP/1.1 200") and not self._head:
            self._head = data
            asyncio.get_running_loop().call_soon(self._flush)  # A stream's body may be long in coming.
        else:
            self._flush(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self, data: bytes = b"") -> None:
        joined, self._head = self._head + data, b""
        if joined:
            self._transport.write(joined)
