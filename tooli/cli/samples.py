"""A small app and a small spec for the examples of the `tooli` command to work on."""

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
_WEATHER = {
    "specs/weather.yaml": """\
spec: "1.0"
name: weather
protocol: http
description: Current weather.
server: {url: "https://weather.example"}
actions:
  - {name: now, path: /now, params: [{name: city, required: true}]}
"""
}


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


def example_on_weather(line: str, description: str, expected_output: Any) -> dict[str, Any]:
    """An example that validation runs in a folder with `specs/weather.yaml`."""
    return {**example_on_hello(line, description, expected_output), "files": _WEATHER}
