"""Makes the ToolSpec of a Click, Typer or argparse app."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tooli.errors import InputError
from tooli.sources.frameworks.help_text import HelpLine, take_calls
from tooli.sources.frameworks.kinds import class_names, kind_of
from tooli.sources.frameworks.tree import Flattened, Node
from tooli.sources.interception import Caught
from tooli.spec.arguments import is_switch
from tooli.spec.model import EnvVar, Example, ToolSpec

Check = Callable[[Sequence[str]], None]

_ANONYMOUS = ("app", "cli", "main", "callback", "run", "entry-point", "entrypoint")
_VERSION = re.compile(r"\d+(?:\.\d+)+[\w.+-]*(?<![.+-])")


@dataclass(frozen=True)
class _Read:
    framework: Literal["click", "typer", "argparse"]
    root: Node
    check: Check
    version: str | None
    """What the version option prints, where the app holds that as text."""


def read_app(caught: Caught, name: str | None, fallback_name: str) -> tuple[ToolSpec, Check]:
    """The spec of an app, and its parser. Without a `name`, it goes by its own, or else by the fallback."""
    read = (_read_argparse if kind_of(caught.app) == "argparse" else _read_click)(caught, name, fallback_name)
    root = read.root
    finder = _ExampleFinder(root, read.check)
    for node in root.walk():
        node.help = take_calls(node.help, root.name, finder.adopt)

    flat = Flattened()
    flat.add(root)
    params = [param for node in root.walk() for param in node.params]
    has_version = any("--version" in param.flags and is_switch(param) for param in root.params)
    version = _VERSION.search(read.version or "")
    spec = ToolSpec(
        name=root.name,
        program=(root.name,),
        framework=read.framework,
        version=version and version[0],
        version_flag="--version" if has_version else None,
        description=root.help or root.short_help,
        commands=tuple(replace(each, examples=finder.examples_of(each.name)) for each in flat.commands),
        groups=tuple(flat.groups),
        task_groups=tuple(flat.task_groups.values()),
        env_vars=tuple(
            {
                each.envvar: EnvVar(name=each.envvar, description=each.help) for each in params if each.envvar
            }.values()
        ),
    )
    return spec, read.check


def _read_argparse(caught: Caught, name: str | None, fallback_name: str) -> _Read:
    from tooli.sources.frameworks import argparse_parser, argparse_tree

    parser = caught.app
    root = argparse_tree.read_tree(parser, name or _own_name(parser.prog) or fallback_name)
    check = argparse_parser.LineCheck(parser, allows_unknown=caught.allows_unknown)
    return _Read("argparse", root, check, argparse_tree.declared_version(parser))


def _read_click(caught: Caught, name: str | None, fallback_name: str) -> _Read:
    from tooli.sources.frameworks import click_parser, click_tree

    command = click_tree.as_command(caught.app)
    is_typer = bool({"TyperCommand", "TyperGroup"} & class_names(command))
    name = name or _own_name(click_tree.declared_name(caught.app, command)) or fallback_name
    root = click_tree.read_tree(command, name, caught.settings)
    check = click_parser.LineCheck(command, name, caught.settings)
    return _Read("typer" if is_typer else "click", root, check, click_tree.declared_version(command))


def _own_name(name: str | None) -> str | None:
    """The name that the author chose, unless it is only that of a function, or a whole `python -m` line."""
    return name if name and name not in _ANONYMOUS and " " not in name else None


class _ExampleFinder:
    """Files the calls in an app's help under the commands that they call."""

    def __init__(self, root: Node, check: Check) -> None:
        self._root = root
        self._check = check
        self._examples: dict[str, list[Example]] = {}

    def examples_of(self, command: str) -> tuple[Example, ...]:
        return tuple(self._examples.get(command, ()))

    def adopt(self, line: HelpLine) -> bool:
        """Whether the parser accepts the line. It becomes an example if it calls a visible command."""
        if not self._accepts(line.args):
            return False
        node, path, group_args, words = self._root, [], {}, line.args
        while node.children and (step := _next_command(node, words)):
            if before := words[: step.start]:
                group_args[" ".join(path)] = before
            node, words = step.node, words[step.end :]
            path.append(node.name)

        printed = [
            word
            for depth, name in enumerate(path)
            for word in (*group_args.get(" ".join(path[:depth]), ()), name)
        ]
        is_command = node.runs_alone and (bool(path) or not node.children)
        if is_command and not {"--help", "--version"} & set(line.args) and self._accepts((*printed, *words)):
            # Never run by validation: the files that the author had in mind are not there.
            example = Example(args=words, group_args=group_args, description=line.remark, run=False)
            known = self._examples.setdefault(" ".join(path), [])
            if all((each.args, each.group_args) != (words, group_args) for each in known):
                known.append(example)
        return True

    def _accepts(self, args: Sequence[str]) -> bool:
        try:
            self._check(args)
        except InputError:
            return False
        return True


@dataclass(frozen=True)
class _Step:
    node: Node
    start: int
    end: int
    """Where the command's name is among the words. A default command has no width."""


def _next_command(group: Node, words: Sequence[str]) -> _Step | None:
    children = {name: child for child in group.children for name in (child.name, *child.aliases)}
    takes_value = {flag for param in group.params if param.kind == "option" for flag in param.flags}
    for position, word in enumerate(words):
        if word in children and not (position and words[position - 1] in takes_value):
            return _Step(children[word], position, position + 1)
    return next((_Step(child, 0, 0) for child in group.children if child.is_default), None)
