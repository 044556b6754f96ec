"""Makes the ToolSpec of a Click, Typer or argparse app."""

import re
from dataclasses import dataclass
from typing import Literal

from tooli.sources.frameworks.checking import Check, refusal
from tooli.sources.frameworks.help_examples import move_examples
from tooli.sources.frameworks.help_text import without_banner
from tooli.sources.frameworks.kinds import class_names, kind_of
from tooli.sources.frameworks.tree import Flattened, Node
from tooli.sources.python.interception import Caught
from tooli.sources.python.project import Package
from tooli.spec.arguments import is_switch
from tooli.spec.model import EnvVar, ToolSpec

_ANONYMOUS = ("app", "cli", "main", "callback", "run", "entry-point", "entrypoint")
_NO_PACKAGE = Package()
_VERSION = re.compile(r"\d+(?:\.\d+)+[\w.+-]*(?<![.+-])")


@dataclass(frozen=True)
class _Read:
    framework: Literal["click", "typer", "argparse"]
    root: Node
    check: Check
    version: str | None
    """What the version option prints, where the app holds that as text."""


def read_app(
    caught: Caught, name: str | None, fallback_name: str, package: Package = _NO_PACKAGE
) -> tuple[ToolSpec, Check]:
    """The spec of an app, and its parser. Without a `name`, it goes by its own, or else by the fallback."""
    reader = _read_argparse if kind_of(caught.app) == "argparse" else _read_click
    read = reader(caught, name, fallback_name)
    root = read.root
    root.help = without_banner(root.help)
    move_examples(root, read.check, fallback_name)
    if not (root.help or root.short_help) and package.provides(root.name):
        root.help = package.summary

    flat = Flattened()
    flat.add(root)
    has_version = any("--version" in param.flags and is_switch(param) for param in root.params)
    version = _VERSION.search(read.version or "")
    spec = ToolSpec(
        name=root.name,
        program=tuple(root.name.split()),
        framework=read.framework,
        version=version and version[0],
        version_flag="--version" if has_version and not refusal(read.check, ["--version"]) else None,
        help_flag=root.help_flag,
        description="\n\n".join(filter(None, (root.help or root.short_help, root.epilog))),
        commands=tuple(flat.commands),
        groups=tuple(flat.groups),
        task_groups=flat.ordered_task_groups(),
        env_vars=_variables(root),
    )
    return spec, read.check


def _read_argparse(caught: Caught, name: str | None, fallback_name: str) -> _Read:
    from tooli.sources.frameworks import argparse_parser, argparse_tree

    parser = caught.app
    root = argparse_tree.read_tree(parser, name or _own_name(parser.prog) or fallback_name)
    check = argparse_parser.LineCheck(parser, caught.method)
    return _Read("argparse", root, check, argparse_tree.declared_version(parser))


def _read_click(caught: Caught, name: str | None, fallback_name: str) -> _Read:
    from tooli.sources.frameworks import click_parser, click_tree

    command = click_tree.as_command(caught.app)
    is_typer = bool({"TyperCommand", "TyperGroup"} & class_names(command))
    declared = _own_name(caught.program) or _own_name(click_tree.declared_name(caught.app, command))
    name = name or declared or fallback_name
    root = click_tree.read_tree(command, name, caught.settings)
    check = click_parser.LineCheck(command, name, caught.settings)
    return _Read("typer" if is_typer else "click", root, check, click_tree.declared_version(command))


def _variables(root: Node) -> tuple[EnvVar, ...]:
    params = (param for node in root.walk() for param in node.params)
    descriptions = {param.envvar: param.help for param in params if param.envvar}
    return tuple(EnvVar(name=name, description=description) for name, description in descriptions.items())


def _own_name(name: str | None) -> str | None:
    """The name that the author chose, unless it is only that of a function, or a whole `python -m` line."""
    return name if name and name not in _ANONYMOUS and " " not in name else None
