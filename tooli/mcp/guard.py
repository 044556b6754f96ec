"""Turns away HTTP requests with a foreign Host or Origin, or without the bearer token."""

from functools import cache
from hmac import compare_digest

from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tooli.mcp.endpoint import Endpoint, bracketed

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_ADVICE = {
    421: "This Host is not allowed. The server's --allow-host adds one.",
    403: "This Origin is not allowed. The server's --allow-origin adds one.",
}


class Guard:
    """ASGI middleware in front of every path, so that no body is read for a stranger."""

    def __init__(self, app: ASGIApp, endpoint: Endpoint) -> None:
        self._app = app
        self._endpoint = endpoint
        self._token = (endpoint.token or "").strip().encode()
        self._header_check = cache(self._header_check_for)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = await self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    async def _refusal(self, request: Request) -> Response | None:
        local_address, _ = request.scope["server"]
        if refusal := await self._header_check(local_address).validate_request(request):
            return PlainTextResponse(_ADVICE[refusal.status_code], refusal.status_code)
        if self._token and not self._has_token(request):
            return PlainTextResponse("A valid bearer token is needed.", 401, {"WWW-Authenticate": "Bearer"})
        return None

    def _has_token(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and compare_digest(token.strip().encode("latin-1"), self._token)

    def _header_check_for(self, local_address: str) -> TransportSecurityMiddleware:
        """A server on 0.0.0.0 also answers to the address at which a request reached it."""
        endpoint = self._endpoint
        hosts = [*_LOOPBACK, bracketed(endpoint.host), bracketed(local_address), *endpoint.allowed_hosts]
        local_pages = [f"http://{host}" for host in _LOOPBACK]
        origins = [origin.removesuffix("/") for origin in endpoint.allowed_origins]
        settings = TransportSecuritySettings(
            allowed_hosts=_with_any_port(hosts),
            allowed_origins=[*_with_any_port(local_pages), *origins],
        )
        return TransportSecurityMiddleware(settings)


def _with_any_port(places: list[str]) -> list[str]:
    return [*places, *(f"{place}:*" for place in places)]
