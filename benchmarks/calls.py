"""The same app in five frameworks, and a floor that only imports `json`, `pathlib` and `typing`.

Usage: python -m benchmarks.calls [ROUNDS]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import medians, run

IMPORTS = "from pathlib import Path\nfrom typing import Annotated\n"
ROWS = '[{"pattern": pattern, "root": str(root), "depth": depth}]'

# For each framework: the start of its module, one command, and the end.
APPS = {
    "floor": ("", "", "def app():\n    print(json.dumps([{'pattern': 'x'}]))\n"),
    "tooli": (
        "from tooli import Argument, Option, Tooli\napp = Tooli('bench', 'A benchmark.', '1.0')\n",
        f'''
@app.command()
def find_N(
    pattern: Annotated[str, Argument(help="Glob for the Nth way")],
    root: Annotated[Path, Option(help="Folder to search")] = Path(),
    depth: Annotated[int, Option(help="Levels", min=1, max=100)] = 10,
) -> list[dict]:
    """Find files, the Nth way."""
    return {ROWS}
''',
        "",
    ),
    "argparse": (
        "import argparse\nparser = argparse.ArgumentParser('bench', description='A benchmark.')\n"
        "commands = parser.add_subparsers(required=True)\n",
        f"""
def find_N(pattern, root, depth):
    print(json.dumps({ROWS}))
command = commands.add_parser("find-N", help="Find files, the Nth way.")
command.add_argument("pattern", help="Glob for the Nth way")
command.add_argument("--root", type=Path, default=Path(), help="Folder to search")
command.add_argument("--depth", type=int, default=10, help="Levels")
command.set_defaults(function=find_N)
""",
        "def app():\n    values = vars(parser.parse_args())\n    values.pop('function')(**values)\n",
    ),
    "Click": (
        "import click\napp = click.Group('bench', help='A benchmark.')\n",
        f'''
@app.command("find-N")
@click.argument("pattern")
@click.option("--root", type=click.Path(path_type=Path), default=Path(), help="Folder to search")
@click.option("--depth", type=click.IntRange(1, 100), default=10, help="Levels")
def find_N(pattern, root, depth):
    """Find files, the Nth way."""
    print(json.dumps({ROWS}))
''',
        "",
    ),
    "Cyclopts": (
        "from cyclopts import App, Parameter, validators\napp = App('bench', help='A benchmark.')\n",
        f'''
@app.command
def find_N(
    pattern: Annotated[str, Parameter(help="Glob for the Nth way")],
    root: Annotated[Path, Parameter(help="Folder to search")] = Path(),
    depth: Annotated[int, Parameter(help="Levels", validator=validators.Number(gte=1, lte=100))] = 10,
):
    """Find files, the Nth way."""
    print(json.dumps({ROWS}))
''',
        "",
    ),
    "Typer": (
        "from typer import Argument, Option, Typer\napp = Typer(name='bench', help='A benchmark.')\n",
        f'''
@app.command()
def find_N(
    pattern: Annotated[str, Argument(help="Glob for the Nth way")],
    root: Annotated[Path, Option(help="Folder to search")] = Path(),
    depth: Annotated[int, Option(help="Levels", min=1, max=100)] = 10,
):
    """Find files, the Nth way."""
    print(json.dumps({ROWS}))
''',
        "",
    ),
}
CALL = ["find-3", "*.py", "--root", "src", "--depth", "2"]
CLICK_COMPLETION = {"_BENCH_COMPLETE": "bash_complete", "COMP_WORDS": "bench find-3 --r", "COMP_CWORD": "2"}


def write_app(folder: Path, framework: str, commands: int) -> list[str | Path]:
    """An importable module and a two-line script, as an installed tool has. Returns what starts it."""
    start, command, end = APPS[framework]
    bodies = (
        command.replace("_N", f"_{n}").replace("-N", f"-{n}").replace("Nth", f"{n}th")
        for n in range(commands)
    )
    home = folder / f"{framework}-{commands}"
    home.mkdir()
    source = start + "".join(bodies) + end
    (home / "bench_app.py").write_text(("import json\n" if "json." in source else "") + IMPORTS + source)
    (home / "bench").write_text("from bench_app import app\napp()\n")
    return [sys.executable, home / "bench"]


def report(title: str, seconds: dict[str, float]) -> None:
    ours = seconds["tooli"]
    print(
        f"{title}:",
        *(f"{name} {time * 1000:.1f} ms ({time / ours:.2f}x)" for name, time in seconds.items()),
        sep="\n  ",
    )


def main(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for size in (10, 200):
            apps = {name: write_app(Path(folder), name, size) for name in APPS}
            calls = {name: partial(run, [*argv, *CALL]) for name, argv in apps.items()}
            report(f"A call, {size} commands", medians(calls, rounds))
            pair = {name: apps[name] for name in ("tooli", "Click")}
            for title, words, exit_code in [
                ("--help", ["--help"], 0),
                ("A command's --help", ["find-3", "--help"], 0),
                ("A usage error", ["find-3", "x", "--rot"], 2),
            ]:
                calls = {
                    name: partial(run, [*argv, *words], exit_code=exit_code) for name, argv in pair.items()
                }
                report(f"{title}, {size} commands", medians(calls, rounds))
            calls = {
                "tooli": partial(run, [*apps["tooli"], "__complete", "find-3", "--r"]),
                "Click": partial(run, apps["Click"], env=CLICK_COMPLETION),
            }
            report(f"A completion, {size} commands", medians(calls, rounds))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 31)
