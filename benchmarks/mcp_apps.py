"""The same functions on tooli's MCP server and on the SDK's high-level one.

Usage: mcp_apps.py tooli|sdk COMMANDS [PORT]. Without a port it serves on stdio.
"""

import sys
from collections.abc import Callable
from typing import Any

from typing_extensions import TypedDict


class Row(TypedDict):
    id: int
    title: str
    score: float


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


async def add_async(a: int, b: int) -> int:
    """Add two numbers, as a coroutine."""
    return a + b


def rows(count: int, prefix: str = "Row") -> list[Row]:
    """Make a table."""
    return [Row(id=number, title=f"{prefix} {number}", score=number / 7) for number in range(count)]


def main(kind: str, commands: str, port: str | None = None) -> None:
    functions: dict[str, Callable[..., Any]] = {"add": add, "add_async": add_async, "rows": rows}
    functions |= {f"rows_{number}": rows for number in range(int(commands) - len(functions))}
    if kind == "tooli":
        from tooli import Tooli

        app = Tooli("bench")
        for name, function in functions.items():
            app.command(name)(function)
        app(["mcp", "serve", *(["--transport", "http", "--port", port] if port else [])])

    from mcp.server import MCPServer

    server = MCPServer("bench", log_level="WARNING")
    for name, function in functions.items():
        server.add_tool(function, name=name)
    if port:
        server.run("streamable-http", port=int(port), stateless_http=True)
    else:
        server.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
