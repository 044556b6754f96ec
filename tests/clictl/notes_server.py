"""An MCP server built with the SDK, for tests to talk to."""

import json
import os

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("notes")


@server.tool()
def find_notes(text: str, max_count: int = 3, tags: list[str] | None = None, exact: bool = False) -> str:
    return json.dumps([{"text": text, "tags": tags, "exact": exact}] * max_count)


@server.tool()
def variables() -> str:
    return json.dumps(sorted(os.environ))


@server.tool()
def lines() -> list[str]:
    return ["one", "two"]


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def delete_all() -> str:
    return "deleted"


@server.tool()
def broken() -> str:
    raise ValueError("out of order")


@server.resource("notes://public/a")
def public() -> str:
    return "open"


@server.resource("notes://private/a")
def private() -> str:
    return "closed"


if __name__ == "__main__":
    server.run()
