"""Stateless Streamable HTTP. A reply is an event stream if the client asked for progress, else plain JSON.

An event stream costs both sides more than a small call does, and older clients reconnect after each.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import Any

from anyio import CancelScope
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import RequestBodyLimitMiddleware
from starlette.routing import Route, Router
from starlette.types import Message, Receive, Scope, Send

from tooli.mcp.endpoint import PATHS

_QUICK_SECONDS = 0.02
_SECONDS_BETWEEN_SPACES = 15.0


def streamable_app(server: Server[Any], size_limit: int) -> Router:
    """`size_limit` is for the body of a request, in bytes. Host and Origin are left to the guard."""
    manager = partial(StreamableHTTPSessionManager, server, stateless=True, max_request_body_size=size_limit)
    as_events, as_json = manager(), manager(json_response=True)

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        message = await receive()  # The size check has gathered the whole body into one.
        replay = _replaying(message, receive)
        if b"progressToken" in message.get("body", b""):
            await as_events.handle_request(scope, replay, send)
        else:
            with CancelScope() as request, closing(_JsonReply(receive, send, request)) as reply:
                await as_json.handle_request(scope, replay, reply.send)

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        async with as_events.run(), as_json.run():
            yield

    route = Route(PATHS["http"], RequestBodyLimitMiddleware(answer, size_limit))
    return Router([route], lifespan=lifespan)


def _replaying(message: Message, receive: Receive) -> Receive:
    unread = [message]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


class _JsonReply:
    """Looks after the connection while a reply is slow to come. A quick one does not pay for that.

    It cancels the request if the client leaves. Until then it sends spaces ahead of the JSON, so that no
    load balancer takes the connection for idle.
    """

    def __init__(self, receive: Receive, send: Send, request: CancelScope) -> None:
        self._receive = receive
        self._send = send
        self._request = request
        self._has_begun = False
        self._watcher: asyncio.Task[None] | None = None
        self._timer = asyncio.get_running_loop().call_later(_QUICK_SECONDS, self._start_watching)

    async def send(self, message: Message) -> None:
        self.close()
        if not (self._has_begun and message["type"] == "http.response.start"):
            await self._send(message)

    def close(self) -> None:
        self._timer.cancel()
        if self._watcher:
            self._watcher.cancel()

    def _start_watching(self) -> None:
        self._watcher = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        while not self._request.cancel_called:
            try:
                # The body has been read, so the only message left is that of a disconnect.
                async with asyncio.timeout(_SECONDS_BETWEEN_SPACES):
                    await self._receive()
                self._request.cancel()
            except TimeoutError:
                await self._send_space()

    async def _send_space(self) -> None:
        if not self._has_begun:
            headers = [(b"content-type", b"application/json"), (b"x-accel-buffering", b"no")]
            await self._send({"type": "http.response.start", "status": 200, "headers": headers})
            self._has_begun = True
        await self._send({"type": "http.response.body", "body": b" ", "more_body": True})
