"""Your own words: a declared workflow and a custom section join the generated documents."""

import re
from pathlib import Path

from tooli import Annotated, Argument, Tooli
from tooli.annotations import Idempotent, ReadOnly

EnvFile = Annotated[Path, Argument(help="A .env file", exists=True, dir_okay=False)]

FILES = {".env.example": "HOST=\nexport TOKEN=\n", ".env": "HOST=localhost\n"}
NO_FILE = {"E1003": "A file does not exist"}

app = Tooli(
    "envcheck",
    "Compare .env files by their names alone.",
    "1.0.0",
    triggers=["missing environment variable", ".env.example"],
    anti_triggers=["reading or setting values"],
    workflows=[
        {
            "name": "Set up a fresh clone",
            "description": "See what the project needs, then what you still lack.",
            "steps": ["names .env.example --json", "missing .env .env.example --json"],
            "files": FILES,
        }
    ],
    sections=[
        {
            "title": "Privacy",
            "text": "No value is ever printed, so the output is safe to paste into a bug report.",
            "after": "installation",
        }
    ],
)


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="You need to know what is set without seeing any secret.",
    examples=[{"args": [".env.example"], "files": FILES, "expected_output": ["HOST", "TOKEN"]}],
    error_codes=NO_FILE,
)
def names(file: EnvFile) -> list[str]:
    """List the variables that a file sets."""
    # Quoted values are consumed whole, or a line inside one could pass for a name.
    assignment = r"""^[ \t]*(?:export\s+)?(\w+)[ \t]*=[ \t]*(?:"(?:[^"\\]|\\.)*"|'[^']*')?"""
    return re.findall(assignment, file.read_text(encoding="utf-8-sig"), re.MULTILINE)


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="An app will not start after a pull.",
    examples=[{"args": [".env", ".env.example"], "files": FILES, "expected_output": ["TOKEN"]}],
    error_codes=NO_FILE,
)
def missing(file: EnvFile, template: EnvFile) -> list[str]:
    """List the template's variables that a file lacks."""
    present = set(names(file))
    return [name for name in names(template) if name not in present]


if __name__ == "__main__":
    app()
