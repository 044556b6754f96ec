import os
import subprocess
import sys
from pathlib import Path

from tooli.cli.app import app as tooli_app
from tooli.testing import TooliTestClient

NOTES = '''\
from tooli import Tooli
from tooli.annotations import ReadOnly

app = Tooli("notes", "Keep notes.", version="1.2.0")
tag = Tooli("tag", "Work with tags.")
app.add_app(tag)


@app.command(
    annotations=ReadOnly,
    task_group="Reading & Searching",
    examples=[{"args": ["in/it's.txt"], "files": {"in/it's.txt": "$(one) two\\n"}, "expected_output": 2}],
)
def words(path: str) -> int:
    """Count the words of a note, déjà vu."""
    with open(path) as file:
        return len(file.read().split())


@tag.command(name="list", task_group="Tagging")
def list_tags() -> list[str]:
    """List the tags."""
    return []


if __name__ == "__main__":
    app()
'''
TOOLI = (sys.executable, "-c", "from tooli.cli.app import app; app()")


def tooli(*args, **options):
    """The `tooli` command, in this process."""
    return TooliTestClient(tooli_app).invoke(args, **options)


def process(*argv, **env):
    environment = {**os.environ, **{name: str(value) for name, value in env.items()}}
    return subprocess.run(
        list(map(str, argv)), capture_output=True, encoding="utf-8", env=environment, timeout=300
    )


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
