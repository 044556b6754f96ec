"""tooli's MCP server beside the SDK's high-level one: start-up, call latency, and a long load.

Run `python -m benchmarks.mcp_server [start-up] [latency] [load]` on Linux. All traffic stays on loopback.
"""

import asyncio
import os
import re
import resource
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters, stdio_client

from benchmarks.timing import ENVIRONMENT, cpu_seconds

APPS = str(Path(__file__).with_name("mcp_apps.py"))
KINDS = ("tooli", "sdk")
CALLS: dict[str, tuple[str, dict[str, int], int]] = {
    "add": ("add", {"a": 1, "b": 2}, 1000),
    "async add": ("add_async", {"a": 1, "b": 2}, 1000),
    "100 rows": ("rows", {"count": 100}, 200),
    "1,000 rows": ("rows", {"count": 1000}, 40),
}
CLIENTS, CALLS_EACH, STAGES = 50, 200, 5


def over_stdio(kind: str, commands: int = 10) -> Any:
    server = StdioServerParameters(command=sys.executable, args=[APPS, kind, str(commands)], env=ENVIRONMENT)
    return stdio_client(server, Path(os.devnull).open("w"))


@contextmanager
def over_http(kind: str) -> Iterator[tuple[str, int]]:
    """The URL and process id of a server that is ready."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen([sys.executable, APPS, kind, "10", str(port)], env=ENVIRONMENT)
    try:
        while server.poll() is None and not is_listening(port):
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/mcp", server.pid
    finally:
        server.terminate()
        server.wait()


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def report(what: str, seconds: dict[str, list[float]]) -> None:
    ours, theirs = (statistics.median(seconds[kind]) * 1000 for kind in KINDS)
    print(f"{what:46} tooli {ours:8.2f} ms   SDK {theirs:8.2f} ms   {ours / theirs:.2f}x", flush=True)


async def start_up() -> None:
    """The server's CPU time, from its start, through the list of tools, to its end."""
    for commands in (10, 200):
        seconds: dict[str, list[float]] = {kind: [] for kind in KINDS}
        for kind in KINDS * 8:
            before = cpu_seconds(resource.getrusage(resource.RUSAGE_CHILDREN))
            async with Client(over_stdio(kind, commands)) as client:
                assert len((await client.list_tools()).tools) == commands
            seconds[kind].append(cpu_seconds(resource.getrusage(resource.RUSAGE_CHILDREN)) - before)
        report(f"start-up, {commands} commands", {kind: each[1:] for kind, each in seconds.items()})


async def latency() -> None:
    """The time from a call to its checked result, as the SDK's client sees it. The servers take turns."""
    for transport, mode in [("stdio", "auto"), ("stdio", "legacy"), ("http", "auto"), ("http", "legacy")]:
        async with AsyncExitStack() as stack:
            clients = {}
            for kind in KINDS:
                server = over_stdio(kind) if transport == "stdio" else stack.enter_context(over_http(kind))[0]
                clients[kind] = await stack.enter_async_context(Client(server, mode=mode))
            for what, (tool, arguments, rounds) in CALLS.items():
                seconds: dict[str, list[float]] = {kind: [] for kind in KINDS}
                for kind in KINDS * rounds:
                    started = time.perf_counter()
                    result = await clients[kind].call_tool(tool, arguments)
                    seconds[kind].append(time.perf_counter() - started)
                    assert not result.is_error
                report(f"{what}, {transport}, {clients['tooli'].protocol_version}", seconds)


async def load() -> None:
    """Every answer is checked against its own question, and the server's memory is read along the way."""

    async def right_answers(client: Client, number: int) -> int:
        right = 0
        for call in range(CALLS_EACH // STAGES):
            result = await client.call_tool("add", {"a": number * 1000, "b": call})
            right += result.structured_content["result"] == number * 1000 + call
        return right

    for mode in ("auto", "legacy"):
        async with AsyncExitStack() as stack:
            url, process = stack.enter_context(over_http("tooli"))
            clients = [await stack.enter_async_context(Client(url, mode=mode)) for _ in range(CLIENTS)]
            right, megabytes = 0, []
            for _ in range(STAGES):
                right += sum(await asyncio.gather(*map(right_answers, clients, range(CLIENTS))))
                megabytes.append(f"{resident_megabytes(process):.1f}")
            print(
                f"load, {clients[0].protocol_version}: {right:,} of {CLIENTS * CALLS_EACH:,} right from "
                f"{CLIENTS} clients; server memory after each fifth: {', '.join(megabytes)} MB"
            )


def resident_megabytes(process: int) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


if __name__ == "__main__":
    measures = {"start-up": start_up, "latency": latency, "load": load}
    for name in sys.argv[1:] or measures:
        asyncio.run(measures[name]())
