"""Converts the programs of Typer's manual, and runs each before and after with the same command lines.

    python benchmarks/typer_migration.py [FOLDER] [--every N]

FOLDER is Typer's unpacked source distribution. Without it, pip fetches that of the installed version.
The command lines are those of Typer's own tests for the program, and a few that every program gets.
Exit codes, stdout and written files must be equal; after a usage error only the exit code, since the two
word their errors differently. tooli knows more spellings, such as `--name` for an argument, so a line that
Typer did not know may now work; those are counted. A program whose report asks for a person is not run.
Any other difference fails the benchmark, unless the program's report names it.
"""

import argparse
import ast
import importlib
import multiprocessing
import os
import random
import re
import runpy
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from pkgutil import resolve_name

from tooli.cli.app import app as tooli

GOAL = 0.8
USAGE_ERROR = 2
CRASH_NOTE = "An uncaught exception exits with 70, not 1."
SAMPLE_FILE = "sample.txt"
COMMON_LINES = (
    "",
    "Camila",
    "--name Camila",
    "Camila --lastname Gutiérrez",
    "create Camila",
    "users create Camila",
    "users add Camila",
    "--no-such-option",
)
# For the programs that no other line here makes succeed.
OWN_LINES = {
    "parameter_types/index/tutorial007": "10.0.0.1 10.0.0.0/8",
    "parameter_types/path/tutorial003": f"{SAMPLE_FILE} . backup.zip",
    "subcommands/tutorial003/lands": "towns found Asgard",
    "subcommands/tutorial003/reigns": "conquer Cintra",
    "subcommands/tutorial003/towns": "found Asgard",
}
UNKNOWN_SPELLING = re.compile("No such option|unexpected extra argument")
# Each run is a fork of this process, which spares thousands of them these imports.
FORK = multiprocessing.get_context("fork")
PRELOADED = ("typer.main", "typer.rich_utils", "pydantic.type_adapter", "rich.progress", "tooli.runtime.main")


@dataclass(frozen=True)
class Line:
    args: tuple[str, ...]
    stdin: str = ""
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Effect:
    exit_code: int | None
    stdout: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    is_unknown_spelling: bool = field(default=False, compare=False)
    has_crashed: bool = field(default=False, compare=False)


def fetch(folder: Path) -> Path:
    wanted = f"typer=={metadata.version('typer')}"
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", "typer"]
    subprocess.run([*download, "--dest", folder, wanted], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return next(folder.glob("*/docs_src")).parent


def lines_for(program: Path, sdist: Path) -> list[Line]:
    """`docs_src/a/b_non_an.py` is tested by `tests/test_tutorial/test_a/test_b.py`, and a folder likewise."""
    parts = program.relative_to(sdist / "docs_src").with_suffix("").parts
    own = OWN_LINES.get("/".join(parts))
    lines = [Line(tuple(line.split()), "y\ny\n") for line in ([*COMMON_LINES, own] if own else COMMON_LINES)]
    for depth in (len(parts), len(parts) - 1):
        names = [f"test_{part.removesuffix('_non_an')}" for part in parts[:depth]]
        test = sdist.joinpath("tests", "test_tutorial", *names).with_suffix(".py")
        calls = ast.walk(ast.parse(test.read_bytes())) if test.is_file() else ()
        lines += [line for call in calls if (line := line_of(call)) and line not in lines]
    return lines


def line_of(call: ast.AST) -> Line | None:
    """What a `runner.invoke(app, [...])` gives the program. A computed word is a path there."""
    match call:
        case ast.Call(func=ast.Attribute(attr="invoke"), args=[_, *rest], keywords=keywords):
            words = rest[0].elts if rest and isinstance(rest[0], ast.List) else []
            args = tuple(str(word.value) if isinstance(word, ast.Constant) else SAMPLE_FILE for word in words)
            given = {
                each.arg: each.value for each in keywords if isinstance(each.value, ast.Constant | ast.Dict)
            }
            stdin, env = (
                ast.literal_eval(given[name]) if name in given else None for name in ("input", "env")
            )
            return None if "--help" in args else Line(args, stdin or "", env or {})
    return None


def run(start: str, import_roots: list[Path], line: Line) -> Effect:
    """Run `module` or `module:attribute` in a process and a folder of its own, with everything piped."""
    with tempfile.TemporaryDirectory() as name:
        home, folder = Path(name), Path(name, "work")
        folder.mkdir()
        (folder / SAMPLE_FILE).write_text("some settings\nsome more settings\n")
        (home / "stdin").write_text(line.stdin)
        process = FORK.Process(target=become, args=(start, import_roots, line, home))
        process.start()
        process.join()
        stderr = (home / "stderr").read_text()
        if process.exitcode == USAGE_ERROR:
            return Effect(USAGE_ERROR, is_unknown_spelling=bool(UNKNOWN_SPELLING.search(stderr)))
        files = {file.name: file.read_bytes() for file in folder.iterdir()}
        return Effect(process.exitcode, (home / "stdout").read_text(), files, has_crashed="E5000" in stderr)


def become(start: str, import_roots: list[Path], line: Line, home: Path) -> None:
    os.setsid()  # Without a terminal, a hidden prompt reads stdin too.
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(home / name, os.O_RDWR | os.O_CREAT), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    os.chdir(home / "work")
    os.environ.update(line.env, HOME=str(home))
    random.seed(0)
    sys.path[:0] = map(str, import_roots)
    sys.argv = ["program", *line.args]
    if ":" in start:
        sys.exit(resolve_name(start)())
    names = runpy.run_module(start, run_name="__main__")
    if "__main__" not in Path(names["__file__"]).read_text():
        names["app"]()


def trial(sdist: Path, program: Path) -> tuple[str, str, Counter[str]]:
    """The verdict on one program, its reason, and the count of its command lines."""
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        return *judge(program, sdist, Path(scratch, "converted"), counts), counts


def judge(program: Path, sdist: Path, folder: Path, counts: Counter[str]) -> tuple[str, str]:
    """The verdict on one program, and its reason. The command lines are added to `counts`."""
    outcome = tooli.call("init", name=str(folder), from_typer=str(program))
    if not outcome.ok:
        return "refused", outcome.error["message"]
    if to_do := outcome.result["to_do"]:
        return "needs a person", to_do[0]

    old = ".".join(program.relative_to(sdist).with_suffix("").parts)
    [new] = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["scripts"].values()
    has_worked = has_crashed = False
    for line in lines_for(program, sdist):
        before, after = run(old, [sdist, program.parent], line), run(new, [folder], line)
        counts["compared"] += 1
        counts["that succeeded under Typer"] += before.exit_code == 0
        if before.is_unknown_spelling and before != after:
            counts["that only tooli accepts"] += 1
        elif before.exit_code == 1 and after == replace(before, exit_code=70) and after.has_crashed:
            has_crashed = True
        elif before != after:
            change = (
                f"exit {before.exit_code}, {before.stdout!r} became exit {after.exit_code}, {after.stdout!r}"
            )
            return "differs", f"{list(line.args)}: {change}"
        has_worked |= before.exit_code == 0
    if has_crashed:
        is_reported = CRASH_NOTE in (folder / "MIGRATION.md").read_text()
        return "differs as reported" if is_reported else "differs", CRASH_NOTE
    return "same" if has_worked else "never succeeded", ""


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth program")
    given = parser.parse_args()

    for module in PRELOADED:
        importlib.import_module(module)
    verdicts: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(mp_context=FORK) as pool:
        sdist = given.folder.resolve() if given.folder else fetch(Path(scratch))
        programs = sorted(file for file in (sdist / "docs_src").rglob("*.py") if file.name != "__init__.py")
        programs = programs[:: given.every]
        trials = pool.map(partial(trial, sdist), programs)
        for program, (verdict, reason, lines) in zip(programs, trials, strict=True):
            counts += lines
            verdicts[verdict] += 1
            if verdict != "same":
                print(f"{verdict}: {program.relative_to(sdist)}: {reason}", flush=True)

    share = verdicts["same"] / len(programs)
    print(f"\n{sdist.name}: {len(programs)} programs")
    print(*(f"  {verdict}: {count}" for verdict, count in verdicts.items()), sep="\n")
    print(*(f"command lines {which}: {count:,}" for which, count in counts.items()), sep="\n")
    print(f"{share:.1%} convert with no manual step and behave the same")
    sys.exit(share < GOAL or "differs" in verdicts)


if __name__ == "__main__":
    main()
