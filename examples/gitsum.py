"""Summarise a git repository."""

import subprocess
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Literal, TypedDict

from tooli import Annotated, Option, Tooli
from tooli.annotations import Idempotent, ReadOnly
from tooli.errors import StateError

NOW, HISTORY = "The present state", "The history"

app = Tooli(
    name="gitsum",
    version="1.0.0",
    description="Summarise a git repository: its state, its history and who works on what.",
    triggers=["who wrote this", "recent commits", "most changed files", "overview of a repository"],
    anti_triggers=["committing, pushing or any other change to a repository"],
    rules=["It needs `git` on the PATH, and sees only the commits that are in the local clone."],
    task_groups=[NOW, HISTORY],
)

Repo = Annotated[Path, Option("--repo", "-C", help="Any folder inside the repository")]
Since = Annotated[date | None, Option(help="Only commits from this day on")]
Top = Annotated[int, Option("--top", "-n", help="How many to list", min=1, max=1000)]

# Commits are binary files, so the repository that the examples run in is a new one with one untracked file.
NEW_REPOSITORY = {
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/objects/.keep": "",
    ".git/refs/.keep": "",
    "notes.txt": "Hello\n",
}
NO_REPOSITORY = {"E3001": "The folder is not in a git repository"}
WAY_OUT = {"E3001": ["Name the repository: `summary --repo <folder>`"]}


class Summary(TypedDict):
    branch: str
    commits: int
    authors: int
    tracked_files: int
    uncommitted: int


class Change(TypedDict):
    path: str
    state: str


class Commit(TypedDict):
    hash: str
    day: str
    author: str
    subject: str


class Tally(TypedDict):
    name: str
    commits: int


def git(repo: Path, *args: str) -> list[str]:
    """The records that a git command prints, which must end each with a NUL."""
    command = ["git", "--no-optional-locks", "-C", str(repo), *args]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode:
        raise StateError(done.stderr.strip().removeprefix("fatal: "), code="E3001", field="repo")
    return [record for record in done.stdout.split("\0") if record]


def log(repo: Path, since: date | None, *args: str) -> list[str]:
    start = [f"--since={since} 00:00"] if since else []
    return git(repo, "log", "-z", "--ignore-missing", "HEAD", *start, *args, "--")


def most_common(names: list[str], top: int | None) -> list[Tally]:
    return [Tally(name=name, commits=count) for name, count in Counter(names).most_common(top)]


@app.command(
    task_group=NOW,
    annotations=ReadOnly | Idempotent,
    when_to_use="You are new to the repository. Start here.",
    examples=[
        {
            "args": [],
            "description": "Summarise a repository that was just created",
            "files": NEW_REPOSITORY,
            "expected_output": {
                "branch": "main",
                "commits": 0,
                "authors": 0,
                "tracked_files": 0,
                "uncommitted": 1,
            },
        }
    ],
    error_codes=NO_REPOSITORY,
    recovery_playbooks=WAY_OUT,
)
def summary(repo: Repo = Path()) -> Summary:
    """Give the branch, and count the commits, authors and files."""
    names = log(repo, None, "--format=%aN")
    return Summary(
        branch="".join(git(repo, "branch", "--show-current")).strip() or "(detached)",
        commits=len(names),
        authors=len(set(names)),
        tracked_files=len(git(repo, "ls-files", "-z", ":/")),
        uncommitted=len(changes(repo)),
    )


@app.command(
    task_group=NOW,
    annotations=ReadOnly | Idempotent,
    when_to_use="You want to know what is not committed yet.",
    examples=[
        {
            "args": [],
            "files": NEW_REPOSITORY,
            "expected_output": [{"path": "notes.txt", "state": "untracked"}],
        }
    ],
    error_codes=NO_REPOSITORY,
)
def changes(repo: Repo = Path()) -> list[Change]:
    """List the files that differ from the last commit."""
    states = {"?": "untracked", "A": "added", "D": "deleted", "U": "conflicted"}
    records = git(repo, "status", "--porcelain", "-z", "--no-renames")
    return [Change(path=record[3:], state=states.get(record.lstrip()[0], "modified")) for record in records]


@app.command(
    task_group=HISTORY,
    annotations=ReadOnly | Idempotent,
    when_to_use="You want to know what happened lately.",
    examples=[{"args": ["--top", "5"], "description": "List the last five commits", "files": NEW_REPOSITORY}],
    output_example=[
        {"hash": "3f2a1bc", "day": "2026-03-01", "author": "A. Author", "subject": "Add the parser"}
    ],
    error_codes=NO_REPOSITORY,
)
def recent(top: Top = 10, since: Since = None, repo: Repo = Path()) -> list[Commit]:
    """List the newest commits."""
    records = log(repo, since, f"--max-count={top}", "--format=%h%n%as%n%aN%n%s")
    rows = (record.split("\n", 3) for record in records)
    return [Commit(hash=hash, day=day, author=author, subject=subject) for hash, day, author, subject in rows]


@app.command(
    task_group=HISTORY,
    annotations=ReadOnly | Idempotent,
    when_to_use="You are looking for someone who knows the code.",
    examples=[
        {
            "args": ["--since", "2026-01-01"],
            "description": "Rank the authors since 2026",
            "files": NEW_REPOSITORY,
        }
    ],
    output_example=[{"name": "A. Author", "commits": 42}],
    error_codes=NO_REPOSITORY,
)
def authors(top: Top = 10, since: Since = None, repo: Repo = Path()) -> list[Tally]:
    """Rank the authors by their number of commits."""
    return most_common(log(repo, since, "--format=%aN"), top)


@app.command(
    task_group=HISTORY,
    annotations=ReadOnly | Idempotent,
    when_to_use="You want to know where the work, and so the risk, is.",
    examples=[
        {"args": ["--top", "3"], "description": "Find the three busiest files", "files": NEW_REPOSITORY}
    ],
    output_example=[{"name": "src/parser.py", "commits": 17}],
    error_codes=NO_REPOSITORY,
)
def hotspots(top: Top = 10, since: Since = None, repo: Repo = Path()) -> list[Tally]:
    """Rank the files by how often they changed."""
    return most_common(log(repo, since, "--format=", "--name-only"), top)


@app.command(
    task_group=HISTORY,
    annotations=ReadOnly | Idempotent,
    when_to_use="You want to know whether the project is alive.",
    examples=[
        {"args": ["--by", "year"], "description": "Count the commits of each year", "files": NEW_REPOSITORY}
    ],
    output_example=[{"name": "2026", "commits": 120}],
    error_codes=NO_REPOSITORY,
)
def activity(
    by: Annotated[Literal["day", "month", "year"], Option(help="Length of a period")] = "month",
    since: Since = None,
    repo: Repo = Path(),
) -> list[Tally]:
    """Count the commits in each period, oldest first."""
    length = {"day": 10, "month": 7, "year": 4}[by]
    periods = [day[:length] for day in log(repo, since, "--format=%as")]
    return sorted(most_common(periods, None), key=lambda tally: tally["name"])


if __name__ == "__main__":
    app()
