"""Find, inspect and tidy files."""

import hashlib
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypedDict

from tooli import Annotated, Argument, Option, StdinOr, Tooli, record_dry_action
from tooli.annotations import Destructive, Idempotent, ReadOnly
from tooli.errors import InputError, StateError

FINDING, INSPECTING, CHANGING = "Finding files", "Inspecting files", "Changing files"

app = Tooli(
    name="file-tools",
    version="1.0.0",
    description="Find, inspect and tidy files on disk.",
    triggers=["find files", "glob pattern", "count lines", "duplicate files", "bulk rename"],
    anti_triggers=["databases", "network requests", "editing a file's content"],
    rules=[
        "Quote glob patterns, or the shell expands them first.",
        "Hidden folders such as .git are skipped.",
    ],
    task_groups=[FINDING, INSPECTING, CHANGING],
)

Pattern = Annotated[str, Argument(help="Glob that file names must match")]
Root = Annotated[Path, Option("--root", "-r", help="Folder to search")]

PROJECT = {"src/main.py": "import util\n# TODO: greet\n", "src/util.py": "x = 1\n", "notes.tmp": "x = 1\n"}
NO_FOLDER = {"E3001": "The folder does not exist"}
NO_FILE = {"E3002": "The file does not exist"}


class File(TypedDict):
    path: str
    size: int


class Match(TypedDict):
    path: str
    line: int
    text: str


class LineCount(TypedDict):
    path: str
    lines: int


class Move(TypedDict):
    source: str
    target: str


def matching(pattern: str, root: Path, max_depth: int = 100) -> Iterator[Path]:
    if not root.is_dir():
        raise StateError(f"There is no folder {root}.", code="E3001", field="root")
    for folder, subfolders, names in os.walk(root):
        is_deepest = len(Path(folder).relative_to(root).parts) + 1 >= max_depth
        subfolders[:] = [] if is_deepest else sorted(name for name in subfolders if not name.startswith("."))
        paths = (Path(folder, name) for name in sorted(names))
        yield from (path for path in paths if path.match(pattern) and path.is_file())


def existing(path: Path) -> Path:
    if not path.is_file():
        raise StateError(f"There is no file {path}.", code="E3002", field="path")
    return path


def digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def without_clashes(moves: dict[Path, Path]) -> dict[Path, Path]:
    taken = set()
    for target in moves.values():
        if target.exists() or target in taken:
            raise StateError(f"{target} would be overwritten. Nothing was changed.", code="E3003")
        taken.add(target)
    return moves


@app.command(
    task_group=FINDING,
    annotations=ReadOnly | Idempotent,
    paginated=True,
    when_to_use="You need the paths or sizes of files with a certain name.",
    examples=[
        {
            "args": ["*.py", "--root", "src"],
            "description": "Find the Python files under src",
            "files": PROJECT,
            "expected_output": [{"path": "src/main.py", "size": 26}, {"path": "src/util.py", "size": 6}],
        }
    ],
    error_codes=NO_FOLDER,
    recovery_playbooks={"E3001": ["Run `find-files '*' --max-depth 2` to see what is here"]},
)
def find_files(
    pattern: Pattern,
    root: Root = Path(),
    max_depth: Annotated[int, Option(help="Folder levels; 1 is the root alone", min=1, max=100)] = 100,
) -> Iterator[File]:
    """Find files by name."""
    for path in matching(pattern, root, max_depth):
        yield File(path=path.as_posix(), size=path.stat().st_size)


@app.command(
    task_group=FINDING,
    annotations=ReadOnly | Idempotent,
    paginated=True,
    when_to_use="You know what a file says, and not where it is.",
    examples=[
        {
            "args": ["TODO", "--glob", "*.py"],
            "description": "List the TODO comments",
            "files": PROJECT,
            "expected_output": [{"path": "src/main.py", "line": 2, "text": "# TODO: greet"}],
        }
    ],
    error_codes={"E1010": "The regular expression is not valid"},
    recovery_playbooks={"E1010": ["Put a backslash before each literal bracket"]},
)
def search_text(
    regex: Annotated[str, Argument(help="Regular expression to look for")],
    glob: Annotated[str, Option(help="Glob that file names must match")] = "*",
    root: Root = Path(),
) -> Iterator[Match]:
    """Find the lines that match a regular expression."""
    try:
        expression = re.compile(regex)
    except re.error as error:
        raise InputError(f"Bad regular expression: {error}.", code="E1010", field="regex") from None
    for path in matching(glob, root):
        with path.open(encoding="utf-8", errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                if expression.search(line):
                    yield Match(path=path.as_posix(), line=number, text=line.rstrip("\n"))


@app.command(
    task_group=FINDING,
    annotations=ReadOnly | Idempotent,
    when_to_use="You want to free space or spot accidental copies.",
    examples=[{"args": [], "files": PROJECT, "expected_output": [["notes.tmp", "src/util.py"]]}],
    error_codes=NO_FOLDER,
)
def find_duplicates(root: Root = Path()) -> list[list[str]]:
    """Group the files that have the same content."""
    by_content = defaultdict(list)
    for path in matching("*", root):
        by_content[digest(path)].append(path.as_posix())
    return [paths for paths in by_content.values() if len(paths) > 1]


@app.command(
    task_group=INSPECTING,
    annotations=ReadOnly | Idempotent,
    when_to_use="You want the length of the files that find-files returned.",
    pipe_input={"format": "jsonl", "description": "Files, as find-files prints them"},
    examples=[
        {
            "args": ["-"],
            "stdin": '{"path": "src/main.py", "size": 26}\n',
            "files": PROJECT,
            "expected_output": [{"path": "src/main.py", "lines": 2}],
        }
    ],
    error_codes=NO_FILE,
)
def count_lines(
    files: Annotated[StdinOr[Iterator[File]], Argument(help="Saved or piped output of find-files")],
) -> Iterator[LineCount]:
    """Count the lines of each file in a list."""
    for file in files:
        with existing(Path(file["path"])).open("rb") as lines:
            yield LineCount(path=file["path"], lines=sum(1 for _ in lines))


@app.command(
    task_group=INSPECTING,
    annotations=ReadOnly | Idempotent,
    when_to_use="You want a look at a file that may be large.",
    examples=[{"args": ["src/main.py", "-n", "1"], "files": PROJECT, "expected_output": ["import util"]}],
    error_codes=NO_FILE,
)
def head(
    path: Annotated[Path, Argument(help="File to read")],
    lines: Annotated[int, Option("--lines", "-n", help="How many lines", min=1)] = 10,
) -> list[str]:
    """Show the first lines of a file."""
    with existing(path).open(encoding="utf-8-sig", errors="replace") as file:
        return [line.rstrip("\n") for _, line in zip(range(lines), file, strict=False)]


@app.command(
    task_group=INSPECTING,
    annotations=ReadOnly | Idempotent,
    when_to_use="You need to check a download or compare two files.",
    examples=[
        {
            "args": ["notes.tmp", "--algorithm", "md5"],
            "files": PROJECT,
            "expected_output": "3253b41059cac6e987c5a5e9233ea5d0",
        }
    ],
    error_codes=NO_FILE,
)
def checksum(
    path: Annotated[Path, Argument(help="File to read")],
    algorithm: Annotated[Literal["sha256", "sha1", "md5"], Option(help="Hash function")] = "sha256",
) -> str:
    """Compute a file's checksum."""
    return digest(existing(path), algorithm)


@app.command(
    task_group=INSPECTING,
    annotations=ReadOnly | Idempotent,
    when_to_use="You want to know which kinds of file take up the space.",
    examples=[{"args": [], "files": PROJECT, "expected_output": {".py": 32, ".tmp": 6}}],
    error_codes=NO_FOLDER,
)
def disk_usage(root: Root = Path()) -> dict[str, int]:
    """Add up the bytes by file extension, largest first."""
    totals: dict[str, int] = defaultdict(int)
    for path in matching("*", root):
        totals[path.suffix or "(none)"] += path.stat().st_size
    return dict(sorted(totals.items(), key=lambda total: -total[1]))


@app.command(
    task_group=CHANGING,
    supports_dry_run=True,
    when_to_use="You want a backup before a change.",
    examples=[
        {
            "args": ["*.tmp", "--to", "backup"],
            "files": PROJECT,
            "run": True,
            "expected_output": [{"source": "notes.tmp", "target": "backup/notes.tmp"}],
        }
    ],
    error_codes={"E3003": "A target exists already"},
    recovery_playbooks={"E3003": ["Choose an empty folder for `--to`"]},
)
def copy_files(
    pattern: Pattern, to: Annotated[Path, Option(help="Folder to copy into")], root: Root = Path()
) -> list[Move]:
    """Copy files, keeping their folders."""
    copies = without_clashes({path: to / path.relative_to(root) for path in matching(pattern, root)})
    for source, target in copies.items():
        if not record_dry_action("copy", source, {"to": target}):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, target)
    return [Move(source=source.as_posix(), target=target.as_posix()) for source, target in copies.items()]


@app.command(
    task_group=CHANGING,
    annotations=Destructive,
    supports_dry_run=True,
    when_to_use="Many files need another extension.",
    examples=[
        {
            "args": ["*.tmp", "--suffix", ".bak"],
            "files": PROJECT,
            "run": True,
            "expected_output": [{"source": "notes.tmp", "target": "notes.bak"}],
        }
    ],
    error_codes={"E3003": "A target exists already"},
    recovery_playbooks={"E3003": ["Find it with `find-files '*.bak'`", "Move it, or choose another suffix"]},
)
def rename_files(
    pattern: Pattern, suffix: Annotated[str, Option(help="New extension")], root: Root = Path()
) -> list[Move]:
    """Change the extension of files."""
    suffix = "." + suffix.lstrip(".")
    paths = [path for path in matching(pattern, root) if path.suffix != suffix]
    moves = without_clashes({path: path.with_suffix(suffix) for path in paths})
    for source, target in moves.items():
        if not record_dry_action("rename", source, {"to": target}):
            source.rename(target)
    return [Move(source=source.as_posix(), target=target.as_posix()) for source, target in moves.items()]


@app.command(
    task_group=CHANGING,
    annotations=Destructive | Idempotent,
    supports_dry_run=True,
    when_to_use="You want to clear out temporary or generated files.",
    examples=[{"args": ["*.tmp"], "files": PROJECT, "run": True, "expected_output": ["notes.tmp"]}],
    error_codes=NO_FOLDER,
)
def delete_files(pattern: Pattern, root: Root = Path()) -> list[str]:
    """Delete files for good."""
    paths = list(matching(pattern, root))
    for path in paths:
        if not record_dry_action("delete", path):
            path.unlink()
    return [path.as_posix() for path in paths]


if __name__ == "__main__":
    app()
