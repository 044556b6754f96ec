"""Recovery playbooks: each error code has steps, and the commands in them are checked at every build."""

import tomllib
from typing import Any

from tooli import Annotated, Argument, StdinOr, Tooli
from tooli.annotations import Idempotent, ReadOnly
from tooli.errors import InputError, StateError

app = Tooli(
    "tomlq",
    "Read values from TOML files.",
    "1.0.0",
    triggers=["value in pyproject.toml", "read Cargo.toml"],
    anti_triggers=["editing TOML"],
)

Source = Annotated[StdinOr[str], Argument(help="The TOML file")]

FILES = {"pyproject.toml": '[project]\nname = "demo"\nversion = "0.3.0"\n'}
NOT_TOML = {"E1010": "The file is not valid TOML"}


def flattened(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        values |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return values


def values_in(source: str) -> dict[str, Any]:
    try:
        return flattened(tomllib.loads(source))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"Not valid TOML: {error}", code="E1010", field="source") from None


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="You do not know what the file holds.",
    examples=[
        {"args": ["pyproject.toml"], "files": FILES, "expected_output": ["project.name", "project.version"]}
    ],
    error_codes=NOT_TOML,
    recovery_playbooks={"E1010": ["Correct the line that the message names"]},
)
def keys(source: Source) -> list[str]:
    """List every key, dotted."""
    return list(values_in(source))


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="A script needs one setting.",
    examples=[
        {"args": ["project.version", "pyproject.toml"], "files": FILES, "expected_output": "0.3.0"},
        {"args": ["version", "pyproject.toml"], "files": FILES, "expected_error": "E3010"},
    ],
    output_example="0.3.0",
    error_codes={**NOT_TOML, "E3010": "The file has no such key"},
    recovery_playbooks={
        "E3010": ["Run `keys <source>` to see them all", "Ask again with the whole dotted key"]
    },
)
def get(key: Annotated[str, Argument(help="A dotted key")], source: Source) -> Any:
    """Print one value."""
    values = values_in(source)
    if key not in values:
        raise StateError(f"There is no key '{key}'.", code="E3010", field="key")
    return values[key]


if __name__ == "__main__":
    app()
