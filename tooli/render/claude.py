"""CLAUDE.md and AGENTS.md: how to work on the tool, and its task groups in brief."""

from collections.abc import Iterator

from tooli.render.budget import Size, essential_size, fit
from tooli.render.markdown import emit
from tooli.render.outline import Inline, Paragraph, Priority, Section, Span, bullets, joined, section
from tooli.render.recipe import arrange
from tooli.render.sections import commands, conventions, project, tool
from tooli.render.style import Detail, Style
from tooli.spec.model import ToolSpec, Workflow

_BUDGET = Size(tokens=6000, lines=190)
"""It is read in every conversation, and should stay under 200 lines."""
_RESERVE = Size(tokens=400, lines=16)
"""For the description and the workflows."""


def claude_md(spec: ToolSpec) -> str:
    """The text of CLAUDE.md."""
    return emit([claude_outline(spec, f"CLAUDE.md — {spec.name}")], "agent")


def agents_md(spec: ToolSpec) -> str:
    """The text of AGENTS.md, which other agents read in place of CLAUDE.md."""
    return emit([claude_outline(spec, f"AGENTS.md — {spec.name}")], "agent")


def claude_outline(spec: ToolSpec, title: str) -> Section:
    """The richest form of the recipe that stays short."""
    for listed in _command_listings(spec):
        sections = _sections(spec, listed)
        spare = _BUDGET - essential_size(sections)
        if spare.holds(_RESERVE):
            break
    return section("claude-md", title, *fit(sections, spare).sections)


def _sections(spec: ToolSpec, listed: Section) -> list[Section]:
    style = Style(Detail.SUMMARY, terse=True)
    workflows = bullets(map(_workflow, spec.workflows))
    return arrange(
        spec,
        "claude",
        [
            tool.overview(spec, style),
            project.build_and_test(spec),
            project.architecture(spec),
            listed,
            section("composition-patterns", "Composition Patterns", workflows, priority=Priority.NORMAL),
            project.agent_invocation(spec),
            conventions.critical_rules(spec, style),
            project.key_patterns(spec),
            project.development_workflow(spec),
        ],
    )


def _command_listings(spec: ToolSpec) -> Iterator[Section]:
    """The Commands section in ever shorter forms."""
    introduction = Paragraph(commands.prefix_note(spec))
    if len(spec.commands) < _BUDGET.lines:
        yield commands.commands_section(spec, Style(Detail.SUMMARY), introduction)
    yield commands.commands_section(spec, Style(Detail.NAMES), introduction)
    yield commands.commands_section(spec, Style(Detail.GROUPS))


def _workflow(workflow: Workflow) -> Inline:
    steps = (Span(step.command, "bash") if step.command else step.description for step in workflow.steps)
    return (workflow.name, ": ", joined(", then ", steps))
