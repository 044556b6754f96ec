"""Reads the commands of a Click or Typer app. They are `Any`, as they may come from any copy of Click."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import Any

from tooli.errors import InputError
from tooli.sources.frameworks.click_params import asks_to_confirm, deprecation, is_help, read_params
from tooli.sources.frameworks.click_parser import context_for, is_group
from tooli.sources.frameworks.help_text import tidy
from tooli.sources.frameworks.kinds import class_names, kind_of
from tooli.sources.frameworks.tree import MAX_DEPTH, Node
from tooli.sources.frameworks.values import help_flag

_RICH_TAG = re.compile(r"(?<!\\)\[(/?)([a-z#][^\[\]]*|(?<=/))\]")


def as_command(app: Any) -> Any:
    """The Click command that a Typer app runs as; a Click command as it is."""
    if kind_of(app) != "typer":
        return app
    if not (app.registered_commands or app.registered_groups or app.registered_callback or app.info.callback):
        raise InputError("The Typer app has no commands to document.")
    typer = next(base for base in type(app).__mro__ if base.__module__.endswith("typer.main"))
    return import_module(typer.__module__).get_command(app)


def declared_name(app: Any, command: Any) -> str | None:
    """A Typer app with one command takes that command's name, which is not the program's."""
    if kind_of(app) == "typer":
        return app.info.name if isinstance(app.info.name, str) else None
    return None if "TyperCommand" in class_names(command) else command.name


def declared_version(command: Any) -> str | None:
    """The version that `click.version_option` was given, which only its callback knows."""
    for param in command.params:
        if "--version" in param.opts and inspect.isfunction(param.callback):
            version = inspect.getclosurevars(param.callback).nonlocals.get("version")
            return version if isinstance(version, str) else None
    return None


def read_tree(command: Any, name: str, settings: dict[str, Any]) -> Node:
    """The visible commands, as `--help` would list them. No callback runs."""
    if not hasattr(command, "context_class"):
        raise InputError("This app runs on Click 7, and tooli reads Click 8.0 and later.")
    return _read(command, name, None, settings, ())


def _read(command: Any, name: str, parent: Any, settings: dict[str, Any], above: tuple[Any, ...]) -> Node:
    ctx = context_for(command, name, parent, settings)
    plain = _without_markup if _uses_rich_markup(command) else str
    with ctx.scope(cleanup=False):
        params = read_params(command, ctx)
        if is_group(command):  # Left out, even an optional argument would take the command's name.
            params = tuple(
                replace(each, required=True) if each.kind == "argument" else each for each in params
            )
        return Node(
            name=name,
            params=tuple(replace(param, help=plain(param.help)) for param in params),
            short_help=plain(tidy(command.short_help)),
            help=plain(tidy(command.help)),
            epilog=plain(tidy(command.epilog)),
            help_flag=help_flag(
                flag for each in command.get_params(ctx) if is_help(each, ctx) for flag in each.opts
            ),
            children=_children(command, ctx, (*above, command)) if is_group(command) else [],
            runs_alone=not is_group(command)
            or (command.invoke_without_command and not command.no_args_is_help),
            deprecated=deprecation(command),
            needs_confirmation=any(map(asks_to_confirm, command.params)),
        )


def _children(group: Any, ctx: Any, above: tuple[Any, ...]) -> list[Node]:
    if len(above) > MAX_DEPTH:
        raise InputError(
            f"The commands of '{ctx.command_path}' are nested deeper than the limit of {MAX_DEPTH}."
        )
    panels = dict(_panels(group, ctx))
    children = []
    for command, (name, *other_names) in _names_by_command(group, ctx):
        if command.hidden or command in above:
            continue
        child = _read(command, name, ctx, {}, above)
        child.aliases = tuple(dict.fromkeys((*other_names, *_declared_aliases(group, command, name))))
        child.panel = panels.get(name) or _text(getattr(command, "rich_help_panel", None))
        child.is_default = name == getattr(group, "default_cmd_name", None)
        if child.children or child.runs_alone:
            children.append(child)
    return children


def _names_by_command(group: Any, ctx: Any) -> list[tuple[Any, list[str]]]:
    """A command that was added under several names is one command with aliases. Its own name comes first."""
    found: dict[int, tuple[Any, list[str]]] = {}
    for listed in group.list_commands(ctx):
        # A well-known recipe for aliases registers a command as `list | ls`.
        for name in re.split(r" ?\| ?|, ?", listed):
            if (command := _resolve(group, ctx, name)) is not None:
                names = found.setdefault(id(command), (command, []))[1]
                names.insert(0 if name == command.name else len(names), name)
    return list(found.values())


def _resolve(group: Any, ctx: Any, name: str) -> Any:
    """The command that would run. Some lazy groups hand out a stand-in until it is resolved."""
    command = group.get_command(ctx, name)
    has_own_resolver = not type(group).resolve_command.__module__.endswith(("click.core", "typer.core"))
    if command is not None and not command.hidden and has_own_resolver:
        return group.resolve_command(ctx, [name])[1]
    return command


def _declared_aliases(group: Any, command: Any, name: str) -> list[str]:
    """As cloup and rich-click keep them on the command, and click-aliases on the group."""
    on_group = group._commands.get(name, ()) if "ClickAliasedGroup" in class_names(group) else ()
    return [
        alias for alias in (*(getattr(command, "aliases", None) or ()), *on_group) if isinstance(alias, str)
    ]


def _panels(group: Any, ctx: Any) -> Iterator[tuple[str, str]]:
    """The heading of each command, from cloup's sections and rich-click's panels."""
    if "SectionMixin" in class_names(group):
        for section in group.list_sections(ctx, include_default_section=False):
            yield from ((name, section.title) for name in section.commands)
    for panel in getattr(group, "panels", None) or ():
        yield from ((name, panel.name) for name in getattr(panel, "commands", ()))
    by_path = getattr(getattr(ctx, "help_config", None), "command_groups", None) or {}
    for panel in (*by_path.get("*", ()), *by_path.get(ctx.command_path, ())):
        yield from ((name, panel["name"]) for name in panel.get("commands", ()) if "name" in panel)


def _text(value: object) -> str | None:
    """Typer leaves a placeholder object where the author gave nothing."""
    return _without_markup(value) if isinstance(value, str) else None


def _uses_rich_markup(command: Any) -> bool:
    mode = getattr(command, "rich_markup_mode", None)
    return "RichCommand" in class_names(command) or getattr(mode, "value", mode) == "rich"


def _without_markup(text: str) -> str:
    """Drops rich's styles, but keeps brackets that are none, as in `pkg[extra]`."""

    def unless_style(tag: re.Match[str]) -> str:
        closes, style = tag.groups()
        return "" if (closes and not style) or style.startswith("link") or _is_style(style) else tag[0]

    return _RICH_TAG.sub(unless_style, text).replace("\\[", "[")


def _is_style(text: str) -> bool:
    try:
        from rich.errors import StyleSyntaxError
        from rich.style import Style
    except ImportError:
        return False
    try:
        return bool(Style.parse(text))
    except StyleSyntaxError:
        return False
