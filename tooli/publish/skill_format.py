"""The rules of the Agent Skills format (agentskills.io), for our skills and for hand-written ones."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from tooli.errors import InputError
from tooli.render.frontmatter import MAX_DESCRIPTION, MAX_NAME

FRONTMATTER = re.compile(r"---[ \t]*\r?\n(.*?)^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)
KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")


def read_frontmatter(text: str, place: str = "SKILL.md") -> dict[str, Any]:
    """The frontmatter of a SKILL.md, with every scalar as text."""
    block = FRONTMATTER.match(text)
    if not block:
        raise InputError(f"{place}:1: a skill starts with frontmatter between two '---' lines.")
    try:
        fields = yaml.load(block[1], Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{place}: the frontmatter is not YAML: {error}") from error
    if not isinstance(fields, dict):
        raise InputError(f"{place}: the frontmatter needs a 'name' and a 'description'.")
    return fields


def identity_problems(fields: dict[str, Any]) -> Iterator[str]:
    """What is wrong with the two fields by which agents find a skill."""
    name, description = fields.get("name"), fields.get("description")
    if not (isinstance(name, str) and len(name) <= MAX_NAME and re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", name)):
        yield f"'name' must be 1 to {MAX_NAME} of a-z, 0-9 and single inner hyphens"
    if not (isinstance(description, str) and 0 < len(description.strip()) <= MAX_DESCRIPTION):
        yield f"'description' must be text of 1 to {MAX_DESCRIPTION:,} characters"
