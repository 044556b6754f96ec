"""How each `tooli` command, and `app.call`, grows with its input: `python -m benchmarks.commands`."""

import resource
import shutil
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import timing
from benchmarks.calls import write_app
from tooli import Tooli

TOOLI = (sys.executable, "-m", "tooli")
SIZES = (20, 200)
ROUNDS = 3

APP = """\
from tooli import Tooli
from tooli.annotations import ReadOnly

app = Tooli("sums", "Add numbers.")
"""
COMMAND = '''
@app.command(
    annotations=ReadOnly,
    task_group="Group {group}",
    examples=[{{"args": ["1", "--times", "{step}"], "expected_output": {{"sum": {step}}}}}],
)
def add_{step}(number: int, times: int = 1) -> dict[str, int]:
    """Add a number to itself."""
    return {{"sum": number * times}}
'''
CHAPTER = "## Chapter\n\n" + "Some *text*, with a [link](a.md).\n\n```sh\nls\n```\n\n" * 10
REGION = "<!-- tooli:begin command=add-{step} app.py -->\n<!-- tooli:end -->\n"

LINES = (
    "run app.py add-1 2",
    "info app.py",
    "validate app.py",
    "generate-skill app.py",
    "generate-skill Click-{size}/bench_app.py",
    "generate-skill Typer-{size}/bench_app.py",
    "generate-skill argparse-{size}/bench_app.py:parser",
    "overlay Click-{size}/bench_app.py",
    "generate-claude-md app.py",
    "generate-source-hints app.py --write app.py",
    "generate-skill-package app.py --output out",
    "build app.py --output out",
    "embed README.md",
    "export app.py --format clictl --output out",
    "export app.py --format aitool --output out",
    "eval coverage app.py",
    "upgrade-metadata app.py --apply",
    "init out --from-typer Typer-{size}/bench_app.py",
    "generate-skill app.py --validate",
    "eval agent-test app.py",
)


def afresh(folder: Path, size: int, line: str) -> resource.struct_rusage:
    """Run `tooli` on an app of `size` commands and a README of as many regions, with nothing written yet."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    steps = range(size)
    (folder / "app.py").write_text(APP + "".join(COMMAND.format(step=n, group=n // 10) for n in steps))
    (folder / "README.md").write_text("".join(CHAPTER + REGION.format(step=n) for n in steps))
    return timing.run([*TOOLI, *line.format(size=size).split()], cwd=folder)


def time_commands(root: Path) -> None:
    for size in SIZES:
        for framework in ("Click", "Typer", "argparse"):
            write_app(root, framework, size)
    print(f"{'Commands':58}", *(f"{size:9}" for size in SIZES))
    for line in LINES:
        seconds = timing.medians({str(size): partial(afresh, root, size, line) for size in SIZES}, ROUNDS)
        print(f"tooli {line.replace('-{size}', ''):52}", *(f"{each:7.2f} s" for each in seconds.values()))


def time_app_call() -> None:
    app = Tooli("rows")

    @app.command()
    def rows(count: int) -> list[dict[str, int]]:
        return [{"id": number, "size": number} for number in range(count)]

    for count, repeats in ((1, 1001), (10_000, 21), (100_000, 5)):
        times = []
        for _ in range(repeats):
            started = time.process_time()
            outcome = app.call("rows", count=count)
            times.append(time.process_time() - started)
        assert len(outcome.result) == count
        print(f"app.call, {count:,} rows: {statistics.median(times) * 1000:.3f} ms")


if __name__ == "__main__":
    time_app_call()
    with tempfile.TemporaryDirectory() as folder:
        time_commands(Path(folder))
