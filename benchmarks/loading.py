"""What it costs to load an app and check its lines, beside the app's own `--help`.

Usage: python benchmarks/loading.py [ROUNDS]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from calls import write_app
from timing import medians, run

LOAD = """
from tooli.sources.loading import load_one
from tooli.sources.tool import Target

load_one(Target("bench_app:app"))
"""


def main(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for framework in ("tooli", "Click", "Typer", "argparse"):
            for size in (10, 200, 2000):
                argv = write_app(Path(folder), framework, size)
                contestants = {
                    "help": partial(run, [*argv, "--help"]),
                    "load": partial(run, [sys.executable, "-c", LOAD], cwd=Path(argv[1]).parent),
                }
                help, load = medians(contestants, rounds).values()
                print(f"{framework}, {size} commands: load {load * 1000:.0f} ms, --help {help * 1000:.0f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
