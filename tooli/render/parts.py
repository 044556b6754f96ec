"""Parts of the documents: for READMEs and other hosts, and for `--help-agent`."""

from collections.abc import Iterator
from dataclasses import replace

from tooli.errors import InputError, did_you_mean
from tooli.render.claude import claude_outline
from tooli.render.escaping import Dialect
from tooli.render.markdown import emit
from tooli.render.outline import Block, Paragraph, Section, Span, joined, section
from tooli.render.pages import people_sections
from tooli.render.recipe import custom_section
from tooli.render.sections import commands
from tooli.render.sections.command import command_section
from tooli.render.skill import skill_outline, skill_sections
from tooli.render.style import Detail, Style
from tooli.spec import lines
from tooli.spec.model import CommandSpec, ToolSpec
from tooli.spec.sections import SECTION_IDS, section_id

MAX_HELP_CHARACTERS = 30_000
"""Claude Code shows no more of a command's output."""

_FOR_PEOPLE = Style(for_people=True)
_HELP_DETAILS = (Detail.REFERENCE, Detail.COMPACT, Detail.SUMMARY, Detail.NAMES, Detail.GROUPS)


def part(
    spec: ToolSpec, selector: str = "", *, heading_level: int = 2, dialect: Dialect = "commonmark"
) -> str:
    """One part as Markdown without frontmatter, its top heading at `heading_level`.

    The selector is empty for the whole tool, or `skill`, `claude-md`, a section's id, `group=NAME`, or
    `command=NAME`, where the name may be that of a group of commands.
    """
    # Agents load what is embedded in a CLAUDE.md.
    dialect = "agent" if selector in ("claude-md", "skill") and dialect == "commonmark" else dialect
    return emit(part_outline(spec, selector), dialect, heading_level)


def part_outline(spec: ToolSpec, selector: str) -> list[Section]:
    """The sections of a part. Those of commands have the id `command=NAME`."""
    kind, _, name = selector.partition("=")
    match kind.strip():
        case "":
            return [section("", spec.name, *people_sections(spec, _FOR_PEOPLE))]
        case "skill":
            return [skill_outline(spec)]
        case "claude-md":
            return [claude_outline(spec, spec.name)]
        case "group":
            return [_task_group(spec, name.strip())]
        case "command":
            return [command_section(spec, command, _FOR_PEOPLE) for command in _commands_under(spec, name)]
    return _sections_by_id(spec, selector)


def _task_group(spec: ToolSpec, name: str) -> Section:
    groups = commands.by_task_group(spec)
    exact = [entry for entry in groups if entry[0].name == name]
    for group, members in exact or groups:
        if section_id(group.name) == section_id(name):
            return commands.group_section(spec, group, members, _FOR_PEOPLE)
    raise _unknown(spec, "task group", name, [group.name for group, _ in groups])


def _commands_under(spec: ToolSpec, name: str) -> list[CommandSpec]:
    """The command of that name, and those below it."""
    words = name.split()
    found = [command for command in spec.commands if command.name.split()[: len(words)] == words]
    found = found or [each for each in spec.commands if name in (lines.label(spec, each), *each.aliases)]
    if not found:
        raise _unknown(spec, "command", name, [command.name for command in spec.commands])
    return found


def _sections_by_id(spec: ToolSpec, selector: str) -> list[Section]:
    """The section with that id, from the first document that has it; none if it is empty for this tool."""
    wanted = section_id(selector)
    customs = {section_id(custom.title): custom for custom in spec.sections}
    if wanted in customs:
        return [custom_section(customs[wanted])]
    if wanted not in SECTION_IDS:
        raise _unknown(spec, "part", selector, ["skill", *SECTION_IDS, *customs])
    return next(([replace(each, minor=False)] for each in _all_sections(spec) if each.id == wanted), [])


def _all_sections(spec: ToolSpec) -> Iterator[Section]:
    for each in people_sections(spec, _FOR_PEOPLE):
        yield each
        yield from (block for block in each.blocks if isinstance(block, Section))
    yield from (block for block in claude_outline(spec, spec.name).blocks if isinstance(block, Section))
    yield from skill_sections(spec, Style(Detail.GROUPS))


def _unknown(spec: ToolSpec, kind: str, name: str, known: list[str]) -> InputError:
    return InputError(
        f"{spec.name} has no {kind} '{name}'.{did_you_mean(name, known)}",
        suggestion=f"Use one of: {', '.join(known[:40])}{', …' * bool(known[40:])}.",
    )


def help_agent(spec: ToolSpec, words: str = "") -> str:
    """What `--help-agent` prints after `words`: all about the tool, a group of commands, or one command."""
    chosen = _commands_under(spec, words) if words else None
    if chosen and len(chosen) == 1:
        return emit([command_section(spec, chosen[0], Style())], "agent")

    def at(detail: Detail) -> str:
        return emit([_help_outline(spec, words, chosen, Style(detail))], "agent")

    # If nothing fits, it is the author's own text that is long, and less about commands would not help.
    fitting = (text for text in map(at, _HELP_DETAILS) if len(text) <= MAX_HELP_CHARACTERS)
    return next(fitting, None) or at(Detail.SUMMARY)


def _help_outline(spec: ToolSpec, words: str, chosen: list[CommandSpec] | None, style: Style) -> Section:
    more = Paragraph(joined(" ", [commands.prefix_note(spec), commands.help_note(spec)]))
    introduction = [] if style.detail == Detail.REFERENCE else [more]
    if chosen is None:
        return section("", spec.name, *skill_sections(spec, style, *introduction))

    group = spec.groups_by_name.get(words)
    blocks: list[Block] = [Paragraph(group.summary if group else ""), *introduction]
    style = Style(max(style.detail, Detail.NAMES))
    blocks += (commands.group_section(spec, *entry, style) for entry in commands.by_task_group(spec, chosen))
    return section("", Span(lines.line(spec, *words.split())), *blocks)
