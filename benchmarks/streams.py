"""Rows through `--jsonl`, out and in, beside a plain `json` loop.

Usage: python -m benchmarks.streams [ROWS]
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import medians, run

ROWS = """
def rows(count: int):
    for number in range(count):
        yield {"id": number, "name": f"file-{number}.txt", "size": number * 3, "ok": True}
"""
PLAIN = f"""
import json, sys
{ROWS}
if sys.argv[1] == "rows":
    for row in rows(int(sys.argv[2])):
        sys.stdout.write(json.dumps(row) + "\\n")
else:
    print(sum(json.loads(line)["size"] for line in sys.stdin))
"""
TOOLI = f"""
import sys
from collections.abc import Iterator
from typing import TypedDict
from tooli import StdinOr, Tooli
app = Tooli("bench")
{ROWS}
app.command()(rows)

class Keys(TypedDict):
    id: int
    name: str
    size: int
    ok: bool

@app.command()
def dicts(rows: StdinOr[Iterator[dict]]):
    return sum(row["size"] for row in rows)

@app.command()
def typed_dicts(rows: StdinOr[Iterator[Keys]]):
    return sum(row["size"] for row in rows)

if sys.argv[1] == "models":
    from pydantic import create_model
    Model = create_model("Model", id=int, name=str, size=int, ok=bool)

    @app.command()
    def models(rows: StdinOr[Iterator[Model]]):
        return sum(row.size for row in rows)

app()
"""


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        plain, ours, data = (Path(name, file) for file in ("plain.py", "ours.py", "rows.jsonl"))
        plain.write_text(PLAIN)
        ours.write_text(TOOLI)
        with data.open("w") as file:
            for number in range(count):
                print(
                    json.dumps({"id": number, "name": f"file-{number}.txt", "size": number * 3, "ok": True}),
                    file=file,
                )
        races = {
            "out": {
                "plain": partial(run, [sys.executable, plain, "rows", str(count)]),
                "tooli": partial(run, [sys.executable, ours, "rows", str(count), "--jsonl"]),
            },
            "in": {
                "plain": partial(run, [sys.executable, plain, "sum"], stdin=data),
                **{
                    kind: partial(run, [sys.executable, ours, kind], stdin=data)
                    for kind in ("dicts", "typed-dicts", "models")
                },
            },
        }
        for direction, contestants in races.items():
            seconds = medians(contestants, rounds=5)
            for who, time in seconds.items():
                memory = contestants[who]().ru_maxrss / 1024
                print(f"{direction}, {who}: {time:.2f} s ({time / seconds['plain']:.2f}x), {memory:.0f} MiB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
