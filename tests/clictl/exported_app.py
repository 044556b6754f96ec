"""An app with many kinds of parameters, for export."""

from dataclasses import dataclass
from typing import Annotated, Literal

from tooli import Option, SecretInput, StdinOr, Tooli
from tooli.annotations import Destructive
from tooli.errors import StateError

app = Tooli("My_Kit", "Has a little of everything: on, no, 1e3.", "1e3")
tags = Tooli()
app.add_app(tags, name="tag")


@dataclass
class Point:
    x: int
    y: int


@app.command()
def echo(
    text: str,
    count: int = 2,
    loud: bool = True,
    mode: Literal["on", "off"] = "on",
    numbers: list[int] | None = None,
    pair: tuple[int, str] | None = None,
    point: Point | None = None,
    labels: dict[str, int] | None = None,
    region: Annotated[str, Option(envvar="KIT_REGION")] = "north",
) -> dict:
    """Give the arguments back."""
    return locals()


@app.command()
def measure(text: StdinOr[str], token: SecretInput[str]) -> list[int]:
    """Count characters."""
    return [len(text), len(token)]


@tags.command(annotations=Destructive)
def remove(name: str) -> None:
    """Remove a tag."""
    raise StateError(f"No tag '{name}'.", "E3001", "List them first.", field="name")


if __name__ == "__main__":
    app()
