"""Measures whole processes side by side: interleaved, in CPU time, as medians."""

import os
import resource
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name
    not in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "CLAUDECODE", "CLAUDE_CODE", "TOOLI_OUTPUT")
}
"""As users have it: bytecode is cached, and output is buffered."""


def run(
    argv: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    stdin: Path | None = None,
    env: Mapping[str, str] | None = None,
    exit_code: int = 0,
) -> resource.struct_rusage:
    """Run a process to its end, with its output discarded, and return what it and its children used."""
    with Path(stdin or os.devnull).open("rb") as source:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            stdin=source,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**ENVIRONMENT, **(env or {})},
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != exit_code:
        raise SystemExit(f"{argv} exited with {process.returncode}, not {exit_code}")
    return usage


def cpu_seconds(usage: resource.struct_rusage) -> float:
    return usage.ru_utime + usage.ru_stime


def medians(contestants: Mapping[str, Callable[[], resource.struct_rusage]], rounds: int) -> dict[str, float]:
    """The median CPU seconds of each. They take turns, after one round that warms the caches."""
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds + 1):
        for name, contestant in contestants.items():
            times[name].append(cpu_seconds(contestant()))
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}
