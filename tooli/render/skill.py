"""SKILL.md: the richest form of the outline that fits its budget."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from tooli.render.budget import NOTHING, Fit, Size, essential_size, fit
from tooli.render.frontmatter import frontmatter
from tooli.render.markdown import emit
from tooli.render.outline import Inline, Link, Paragraph, Section, Span, joined, section
from tooli.render.paths import file_stems
from tooli.render.recipe import arrange
from tooli.render.sections import commands, conventions, tool
from tooli.render.style import Detail, Style
from tooli.spec import lines
from tooli.spec.model import ToolSpec

SkillTarget = Literal["generic", "claude-code"]
SkillDetail = Literal["auto", "full", "summary"]

MAX_LINES = 500
MAX_TOKENS = {"generic": 5000, "claude-code": 3000}

_GUIDE = "references/guide.md"
_SMALL_TOOL = 10
_MEDIUM_TOOL = 25
_LARGE_TOOL = 100
_SAMPLE_SIZE = 17
_MARGIN = 0.03
"""The part of a budget that stays free, so that it holds by a real tokenizer too."""
_NOTICE = Size(tokens=50, lines=2)
_TOKENS_PER_LINE = 12


@dataclass(frozen=True)
class _Plan:
    """One way to write the skill."""

    style: Style
    reserve: int | None = None
    """If this many tokens remain for the sections that can be cut, cutting them beats the next plan."""

    def can_cut(self, spare: Size) -> bool:
        return self.reserve is not None and spare.holds(Size(self.reserve, self.reserve // _TOKENS_PER_LINE))


_PLANS = (
    _Plan(Style(Detail.FULL)),
    _Plan(Style(Detail.FULL, few_flags=True)),
    _Plan(Style(Detail.FULL, few_flags=True, tables=False)),
    _Plan(Style(Detail.FULL, terse=True, tables=False), reserve=1000),
    _Plan(Style(Detail.LEAN, terse=True, tables=False), reserve=800),
    _Plan(Style(Detail.LEAN, terse=True, tables=False, quick_reference=False), reserve=800),
    _Plan(Style(Detail.COMPACT, terse=True, tables=False), reserve=500),
    _Plan(Style(Detail.BRIEF, terse=True, tables=False), reserve=500),
    _Plan(Style(Detail.SUMMARY, terse=True, tables=False), reserve=320),
    _Plan(Style(Detail.SIGNATURE, terse=True, tables=False), reserve=130),
    _Plan(Style(Detail.REQUIRED, terse=True, tables=False), reserve=130),
    _Plan(Style(Detail.NAMES, terse=True, tables=False), reserve=130),
    _Plan(Style(Detail.GROUPS, terse=True, tables=False), reserve=0),
)


def skill(spec: ToolSpec, *, target: SkillTarget = "generic", detail: SkillDetail = "auto") -> str:
    """A self-contained SKILL.md. It points to the tool's own help for whatever it has no room for."""
    return _document(spec, _Skill(spec, target, references={}).write(detail))


def skill_files(
    spec: ToolSpec, *, target: SkillTarget = "generic", detail: SkillDetail = "auto"
) -> dict[str, str]:
    """SKILL.md and the `references/` that it points to, by path within the skill's folder."""
    references = reference_paths(spec)
    written = _Skill(spec, target, references, packaged=True).write(detail)

    files = {"SKILL.md": _document(spec, written)}
    for group, members in commands.by_task_group(spec):
        files[references[group.name]] = emit([commands.group_section(spec, group, members, Style())], "agent")
    if written.incomplete:
        files[_GUIDE] = emit([section("", spec.name, *written.incomplete)], "agent")
    return files


def reference_paths(spec: ToolSpec) -> dict[str, str]:
    """The path of each task group's reference within the skill's folder."""
    stems = file_stems((group.name for group, _ in commands.by_task_group(spec)), reserved=["guide"])
    return {name: f"references/{stem}.md" for name, stem in stems.items()}


def skill_outline(spec: ToolSpec) -> Section:
    """The self-contained skill without its frontmatter."""
    return section("skill", spec.name, *_Skill(spec, "generic", references={}).write("auto").sections)


def skill_sections(
    spec: ToolSpec, style: Style, *introduction: Paragraph, rules_first: bool = False
) -> list[Section]:
    """The recipe of a skill."""
    rules = conventions.critical_rules(spec, style)
    has_table = style.quick_reference and style.detail > Detail.COMPACT
    return arrange(
        spec,
        "skill",
        [
            tool.overview(spec, style),
            *([rules] if rules_first else []),
            commands.quick_reference(spec, style) if has_table else section("quick-reference", ""),
            tool.installation(spec, style),
            tool.guidance(spec),
            commands.commands_section(spec, style, *introduction),
            tool.composition_patterns(spec),
            conventions.global_flags(spec, style),
            conventions.output_format(spec, style),
            conventions.exit_codes(spec, style),
            tool.error_codes(spec, style),
            *([] if rules_first else [rules]),
            tool.footer(spec),
        ],
    )


def _document(spec: ToolSpec, written: Fit) -> str:
    return frontmatter(spec) + emit([section("skill", spec.name, *written.sections)], "agent")


@dataclass(frozen=True)
class _Skill:
    spec: ToolSpec
    target: SkillTarget
    references: dict[str, str]
    packaged: bool = False

    def write(self, detail: SkillDetail) -> Fit:
        """The first plan that fits whole, or that leaves its reserve for the sections that can be cut."""
        for plan, tokens in self._attempts(detail):
            sections = self._sections(plan)
            spare = self._room(tokens) - essential_size(sections)
            if spare.holds(NOTHING) and not fit(sections, spare).incomplete:
                return Fit(sections, incomplete=[])
            if detail != "full" and plan.can_cut(spare):
                break
        if detail == "full":
            return Fit(sections, incomplete=[])
        # Cutting fills the room to the brim, so it needs a wider margin, and it is followed by a notice.
        return self._with_notice(fit(sections, spare - Size(int(tokens * _MARGIN), 0) - _NOTICE))

    def _attempts(self, detail: SkillDetail) -> Iterator[tuple[_Plan, int]]:
        """The plans worth trying, with their budgets. A skill grows to the limit only for signatures."""
        count = len(self.spec.commands)
        limit = MAX_TOKENS[self.target]
        usual = min(_usual_tokens(count), limit)
        if detail == "full":
            plans = [plan for plan in _PLANS if plan.style.detail == Detail.FULL]
            yield from ((plan, usual) for plan in (plans if count <= _SMALL_TOOL else plans[:1]))
            return

        richest = Detail.FULL if detail == "auto" and count <= _MEDIUM_TOOL else Detail.SUMMARY
        fallback = Detail.SUMMARY if usual < limit else Detail.REQUIRED
        attempts = [
            *((plan, usual) for plan in _PLANS if Detail.SIGNATURE <= plan.style.detail <= richest),
            *((plan, limit) for plan in _PLANS if plan.style.detail <= fallback),
        ]
        yield from (attempt for attempt in attempts if not self._is_hopeless(*attempt))

    def _is_hopeless(self, plan: _Plan, tokens: int) -> bool:
        """Whether a sample of a large tool's commands shows that writing them all would be a waste."""
        every = self.spec.commands
        if plan.style.detail == Detail.GROUPS or len(every) < _LARGE_TOOL:
            return False
        sample = every[:: len(every) // _SAMPLE_SIZE]
        per_command = Size.of(*commands.entries(self.spec, sample, plan.style)).tokens / len(sample)
        return per_command * len(every) > tokens

    def _room(self, tokens: int) -> Size:
        """What a budget leaves for the sections, after the frontmatter and the title."""
        opening = Size.of_text(f"{frontmatter(self.spec)}# {self.spec.name}\n\n")
        return Size(int(tokens * (1 - _MARGIN)), MAX_LINES - 1) - opening

    def _sections(self, plan: _Plan) -> list[Section]:
        # Another framework's help lists `--no-force` beside `--force`, and so do we while there is room.
        idle_flags = plan.style.tables and not self.spec.conventions
        style = replace(plan.style, group_links=self.references, idle_flags=idle_flags)
        introduction = Paragraph(joined(" ", self._introduction(plan.style.detail)))
        return skill_sections(self.spec, style, introduction, rules_first=self.target == "claude-code")

    def _introduction(self, detail: Detail) -> Iterator[Inline]:
        """How to read the commands, and where the rest about them is."""
        if Detail.NAMES <= detail <= Detail.COMPACT:
            yield commands.prefix_note(self.spec)
        if detail == Detail.GROUPS and self.spec.help_flag:
            yield (Span(lines.line(self.spec, self.spec.help_flag)), " lists the commands.")
        if detail < Detail.FULL and not self.packaged:
            yield commands.help_note(self.spec)

    def _with_notice(self, written: Fit) -> Fit:
        """Say what is missing, and where it is."""
        if not written.incomplete:
            return written
        titles = [each.title for each in written.incomplete if each.title]
        missing = joined(", ", [*titles[:3], "others" * bool(titles[3:])]) or "the description"
        notice = section("", "", Paragraph(("Cut for space (", missing, "): see ", self._rest(), ".")))
        return replace(written, sections=[*written.sections, notice])

    def _rest(self) -> Inline:
        if self.packaged:
            return Link(_GUIDE, _GUIDE)
        flag = lines.help_flag(self.spec)
        guide = None if self.spec.conventions else (Span(_GUIDE), " in the packaged skill")
        return joined(", or ", [flag and Span(lines.line(self.spec, flag)), guide])


def _usual_tokens(command_count: int) -> int:
    """Up to 25 commands are documented one by one. More get an index, of 50 tokens a command at most."""
    if command_count <= _SMALL_TOOL:
        return 4000
    return 5000 if command_count <= _MEDIUM_TOOL else max(2500, 50 * command_count)
