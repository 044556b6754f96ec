"""Every document that a spec can become."""

from tooli.render.claude import agents_md, claude_md
from tooli.render.escaping import Dialect
from tooli.render.frontmatter import skill_description, skill_name
from tooli.render.pages import Layout, Page, pages
from tooli.render.parts import help_agent, part
from tooli.render.skill import SkillDetail, SkillTarget, skill, skill_files

__all__ = [
    "Dialect",
    "Layout",
    "Page",
    "SkillDetail",
    "SkillTarget",
    "agents_md",
    "claude_md",
    "help_agent",
    "pages",
    "part",
    "skill",
    "skill_description",
    "skill_files",
    "skill_name",
]
