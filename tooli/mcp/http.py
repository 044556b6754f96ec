"""The two HTTP transports: stateless Streamable HTTP, and the older SSE."""

import socket
import sys
from dataclasses import replace
from typing import Any

import uvicorn
from mcp.server import Server
from mcp.server.sse import SseServerTransport
from mcp.server.transport_security import TransportSecuritySettings
from starlette.routing import Mount, Route, Router
from starlette.types import Receive, Scope, Send

from tooli.mcp.calls import Calls
from tooli.mcp.connection import Connection
from tooli.mcp.endpoint import PATHS, Endpoint
from tooli.mcp.guard import Guard
from tooli.mcp.resources import Describe
from tooli.mcp.server import build_server
from tooli.mcp.streamable import streamable_app
from tooli.mcp.streams import shield_standard_streams
from tooli.runtime.app import Tooli

_GRACE_SECONDS = 5
_SSE_MESSAGES = "/messages/"
_LEFT_TO_THE_GUARD = TransportSecuritySettings(enable_dns_rebinding_protection=False)


def serve_http(
    app: Tooli, describe: Describe, endpoint: Endpoint, listener: socket.socket, size_limit: int
) -> None:
    """Serve until a signal ends the process. `size_limit` is for the body of a request, in bytes."""
    shield_standard_streams()
    calls = Calls()
    server = build_server(app, describe, calls)
    routes = (_sse_app if endpoint.transport == "sse" else streamable_app)(server, size_limit)
    config = uvicorn.Config(
        Guard(routes, endpoint),
        log_level="warning",
        access_log=False,
        http=Connection,
        ws="none",
        proxy_headers=False,
        server_header=False,
        # Longer than clients and load balancers keep a connection, or one may be closed under a request.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    url = replace(endpoint, port=listener.getsockname()[1]).url
    print(f"Serving {server.name} at {url}", file=sys.stderr, flush=True)
    with calls:
        uvicorn.Server(config).run([listener])


def _sse_app(server: Server[Any], size_limit: int) -> Router:
    transport = SseServerTransport(_SSE_MESSAGES, _LEFT_TO_THE_GUARD, size_limit)

    class Events:
        """A class, because Starlette takes a function for a view that returns a response."""

        async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
            async with transport.connect_sse(scope, receive, send) as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())

    events = Route(PATHS["sse"], Events(), methods=["GET"])
    return Router([events, Mount(_SSE_MESSAGES, transport.handle_post_message)])
