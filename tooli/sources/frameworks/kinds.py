"""Recognises app objects by the names of their classes, since several packages carry a copy of Click."""

from typing import Literal

Kind = Literal["tooli", "typer", "click", "argparse"]


def kind_of(value: object) -> Kind | None:
    """The framework whose app `value` is. A Typer app becomes a Click command when it runs."""
    for base in type(value).__mro__:
        module = str(base.__module__)
        match base.__name__:
            case "Tooli" if module.startswith("tooli."):
                return "tooli"
            case "Typer" if module.endswith("typer.main"):
                return "typer"
            case "Command" | "BaseCommand" if module.endswith("click.core"):
                return "click"
            case "ArgumentParser" if module == "argparse":
                return "argparse"
    return None


def class_names(value: object) -> set[str]:
    """The names of a value's class and of its bases."""
    return {base.__name__ for base in type(value).__mro__}
