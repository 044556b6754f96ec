"""Finds the app at an address: an object, the one in a module, or the one that a `main` would run."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from tooli.errors import InputError
from tooli.sources.address import Address
from tooli.sources.frameworks.kinds import kind_of
from tooli.sources.importing import attribute_of, blaming, follow_script, import_module
from tooli.sources.interception import Caught, intercept
from tooli.sources.launch import call_main

_FRAMEWORKS = "tooli, Click, Typer or argparse"
_USUAL_NAMES = ("app", "cli", "main", "parser")
_PLAIN_MODULES = ("__main__", "app", "cli", "main")


@dataclass(frozen=True)
class Found:
    """An app, and the way to it."""

    caught: Caught
    address: Address
    """With the attribute that leads to the app, if one does."""
    file: Path | None
    starts_program: bool
    """Whether calling the attribute runs the program. A parser, or a function that returns one, does not."""


class PlainFunctionError(InputError):
    """The target is a function, which may be called only when the user has named it."""


def default_name(address: Address) -> str:
    """The program's name if nothing better is known: that of its script, file or package."""
    parts = [part for part in address.module.split(".") if part not in _PLAIN_MODULES]
    return address.script or (parts[0] if parts else address.module).replace("_", "-").strip("-")


def find_app(address: Address, *, name: str | None = None, may_call: bool = True) -> Found:
    """Import the address.

    From here on the process writes no bytecode, and its command line is `NAME --help`, which is safe to run.
    """
    address = follow_script(address)
    sys.argv = [name or default_name(address), "--help"]
    sys.dont_write_bytecode = True
    with blaming(address, "being imported"):
        try:
            module = import_module(address)
        except SystemExit:
            if may_call and (address.script or not address.attribute) and (found := _unguarded(address)):
                return found
            raise

    address = replace(address, attribute=address.attribute or _only_app(module, address))
    value: Any = attribute_of(module, str(address.attribute))
    file = Path(module.__file__) if getattr(module, "__file__", None) else None
    if kind := kind_of(value):
        return Found(Caught(value), address, file, starts_program=kind != "argparse")
    if not callable(value):
        raise InputError(f"{address} is a {type(value).__name__}, not a {_FRAMEWORKS} app or a function.")
    if not may_call:
        raise PlainFunctionError(f"{address} is a function, not an app object.")

    with blaming(address, "being called with --help"):
        try:
            caught, returned = intercept(lambda: call_main(value))
        except SystemExit as ending:
            raise _no_parser(address, f"exited with {ending.code!r}") from None
    if caught is None and not kind_of(returned):
        raise _no_parser(address, "returned")
    return Found(caught or Caught(returned), address, file, starts_program=kind_of(returned) != "argparse")


def _unguarded(address: Address) -> Found | None:
    """A script that parses as it is imported has just printed its help. Import it again, and watch."""
    caught, _ = intercept(lambda: import_module(address))
    file = Path(address.file) if address.file else None
    return caught and Found(caught, replace(address, attribute=None), file, starts_program=False)


def _no_parser(address: Address, ending: str) -> InputError:
    return InputError(
        f"{address} {ending} when called with --help, without using a {_FRAMEWORKS} parser.",
        suggestion="Point at the app object, or at a function that returns it.",
    )


def _only_app(module: ModuleType, address: Address) -> str:
    """The name of the one app in a module that is not part of another."""
    apps = {name: value for name, value in vars(module).items() if kind_of(value)}
    inner = {id(part) for app in apps.values() for part in _parts(app)}
    outer = list({id(app): name for name, app in apps.items() if id(app) not in inner}.values())
    usual = [name for name in _USUAL_NAMES if name in apps and id(apps[name]) not in inner]
    if len(outer) == 1 or usual:
        return (usual or outer)[0]
    if outer:
        raise InputError(
            f"{address} has several apps ({', '.join(outer)}). Name one, as in {address}:{outer[0]}."
        )
    function = "main" if callable(vars(module).get("main")) else "FUNCTION"
    raise InputError(
        f"{address} has no {_FRAMEWORKS} app object. To call a function, name it: {address}:{function}"
    )


def _parts(app: Any) -> list[object]:
    """The apps that are mounted in an app."""
    match kind_of(app):
        case "click":
            return list(getattr(app, "commands", {}).values())
        case "typer":
            return [group.typer_instance for group in app.registered_groups]
        case "argparse":
            return [
                part for action in app._actions for part in getattr(action, "_name_parser_map", {}).values()
            ]
    return []
