"""A small app for the examples of the `tooli` command to work on."""

from typing import Any

HELLO = '''\
from tooli import Tooli
from tooli.annotations import ReadOnly

app = Tooli("hello", "Greet people.")

@app.command(annotations=ReadOnly, examples=[{"args": ["Ada"], "expected_output": "Hello, Ada"}])
def greet(name: str) -> str:
    """Greet someone."""
    return f"Hello, {name}"
'''


def example_on_hello(
    line: str, description: str, expected_output: Any, files: dict[str, str] | None = None
) -> dict[str, Any]:
    """An example that validation runs in a folder with `hello.py`."""
    return {
        "args": line.split(),
        "description": description,
        "expected_output": expected_output,
        "files": {"hello.py": HELLO, **(files or {})},
        "run": True,
    }
