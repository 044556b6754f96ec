"""A skill's name, description and frontmatter, within the rules of Agent Skills."""

import json
import re
from collections.abc import Iterable
from zlib import crc32

from tooli.render.escaping import printable
from tooli.spec.model import ToolSpec
from tooli.spec.text import first_sentence, listing, one_line, sentence, shorten, slug

MAX_NAME = 64
MAX_DESCRIPTION = 1024

_MAX_EXCLUSIONS = 400
_MAX_TRIGGERS = 300
_COMFORTABLE_DESCRIPTION = 480
"""What we infer is added only up to this length: a description is in the context of every conversation."""
_ARROWS_AND_BRACKETS = {
    "<->": "↔",
    "->": "→",
    "=>": "⇒",
    "<-": "←",
    "<=": "≤",
    ">=": "≥",
    "<": "\u2039",
    ">": "\u203a",
}


def skill_name(spec: ToolSpec) -> str:
    """The name of the skill and of its folder: `My_Tool` gives `my-tool`."""
    return slug(spec.name)[:MAX_NAME].rstrip("-") or f"tool-{crc32(spec.name.encode()):08x}"


def skill_description(spec: ToolSpec) -> str:
    """What the tool is for, what should trigger the skill, and what should not."""
    exclusions = _clause("Do NOT use for {}.", map(_phrase, spec.anti_triggers), _MAX_EXCLUSIONS, "or")
    triggers = _clause(
        "Triggers include: {}.", (f"'{_phrase(each)}'" for each in spec.triggers), _MAX_TRIGGERS
    )
    fallback = f"Use this skill whenever you run {_safe(spec.name)}."
    room = MAX_DESCRIPTION - len(exclusions) - len(triggers) - len(fallback) - len("   ")
    purpose = shorten(sentence(_safe(spec.description.strip().partition("\n\n")[0])), room)

    room = min(
        MAX_DESCRIPTION - len(purpose + triggers + exclusions) - len("   "),
        max(_COMFORTABLE_DESCRIPTION - len(purpose + triggers + exclusions), 160),
    )
    uses = _clause("Use this skill whenever you need to {}.", _tasks(spec), room, "or") or fallback
    if not triggers:
        names = (f"'{_safe(re.sub('[-_]', ' ', each.name))}'" for each in spec.commands if each.name)
        room = min(MAX_DESCRIPTION - len(purpose + uses + exclusions) - len("   "), 160)
        triggers = _clause("Triggers include: {}.", [f"'{_safe(spec.name)}'", *names], room)
    return " ".join(filter(None, [purpose, uses, triggers, exclusions]))


def _tasks(spec: ToolSpec) -> list[str]:
    """The summaries that read well after "you need to", one from each task group before any second."""
    ranked: list[tuple[int, str]] = []
    seen: dict[str, int] = {}
    for command in spec.commands:
        phrase = re.split(r"[:;,(]", _phrase(first_sentence(command.summary)))[0].strip()
        is_imperative = re.match(r"(?!(?:A|An|The|This) )[A-Z][a-z]+(?<![^s]s) ", phrase)
        if is_imperative and command.deprecated is None and command.summary != spec.description:
            seen[command.task_group] = seen.get(command.task_group, 0) + 1
            ranked.append((seen[command.task_group], phrase[0].lower() + phrase[1:]))
    return [phrase for _, phrase in sorted(ranked, key=lambda entry: entry[0])]


def _clause(template: str, phrases: Iterable[str], room: int, conjunction: str = "and") -> str:
    """A sentence with as many of the phrases as fit in `room` characters."""
    kept: list[str] = []
    for phrase in dict.fromkeys(filter(None, phrases)):
        if len(template.format(listing([*kept, phrase], conjunction))) > room:
            if not kept and room > 2 * len(template):
                kept.append(shorten(phrase, room - len(template)))
            break
        kept.append(phrase)
    return template.format(listing(kept, conjunction)) if kept else ""


def _phrase(text: str) -> str:
    return _safe(text).rstrip(".")


def _safe(text: str) -> str:
    """Validators refuse angle brackets, and cut the frontmatter at three hyphens."""
    text = re.sub(
        "|".join(_ARROWS_AND_BRACKETS), lambda found: _ARROWS_AND_BRACKETS[found[0]], one_line(text)
    )
    return printable(re.sub(r"-{3,}", "—", text))


def frontmatter(spec: ToolSpec) -> str:
    """The block that opens SKILL.md."""
    name = skill_name(spec)
    is_plain_text = name[0].isalpha() and name not in (
        "true",
        "false",
        "null",
        "yes",
        "no",
        "on",
        "off",
        "y",
        "n",
    )
    entries = [
        f"name: {name if is_plain_text else _quoted(name)}",
        f"description: {_quoted(skill_description(spec))}",
    ]
    if spec.version:
        entries += ["metadata:", f"  version: {_quoted(_safe(spec.version))}"]
    return "\n".join(["---", *entries, "---", "", ""])


def _quoted(text: str) -> str:
    """A double-quoted YAML string, with escapes for what Claude Code would substitute, run or attach."""
    live = r"\$(?=ARGUMENTS|\d|\{CLAUDE_)|!(?=`)|(?<=```)!|(?<=[\s\"])@|[\ufeff\ufffe\uffff]"
    return re.sub(live, lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))
