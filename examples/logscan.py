"""Streaming: a generator reads one line and writes one row at a time, so `tail -f` can feed it."""

import re
from collections.abc import Iterator
from typing import Literal, TypedDict, get_args

from tooli import StdinOr, Tooli
from tooli.annotations import Idempotent, ReadOnly

Level = Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]
LEVELS = get_args(Level)
LEVEL = re.compile(rf"\b({'|'.join(LEVELS)})\b")

app = Tooli(
    "logscan",
    "Pick the serious lines out of a log, however long it is.",
    "1.0.0",
    triggers=["errors in a log", "follow a log"],
    anti_triggers=["logs without level names"],
)


class Entry(TypedDict):
    level: str
    text: str


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="A log is too long to read, or is still being written.",
    pipe_input={"format": "text", "description": "A log"},
    pipe_output={"format": "jsonl"},
    examples=[
        {
            "args": ["app.log", "--level", "ERROR"],
            "files": {"app.log": "09:00 INFO started\n09:01 ERROR disk full\n"},
            "expected_output": [{"level": "ERROR", "text": "09:01 ERROR disk full"}],
        }
    ],
    error_codes={"E1005": "The log is not UTF-8 text"},
)
def serious(lines: StdinOr[Iterator[str]], level: Level = "WARNING") -> Iterator[Entry]:
    """Keep the lines at or above a level.

    Args:
        lines: The log.
        level: The lowest level to keep.
    """
    wanted = LEVELS[LEVELS.index(level) :]
    for line in lines:
        if (found := LEVEL.search(line)) and found[0] in wanted:
            yield Entry(level=found[0], text=line)


if __name__ == "__main__":
    app()
