import shlex
from pathlib import Path

import pytest

from tests.docs_examples import blocks
from tests.publish.helpers import tooli, write

APP, SECTIONS = blocks("docs/skills.md", "python")
SESSIONS = [*blocks("docs/skills.md", "console"), *blocks("docs/embedding.md", "console")]

pytestmark = pytest.mark.usefixtures("project")


@pytest.mark.parametrize("session", SESSIONS, ids=lambda session: session.split()[2])
def test_each_command_prints_what_the_manual_shows(session):
    write("notes.py", APP)
    write("README.md", *blocks("docs/embedding.md", "markdown"))
    line, _, shown = session.partition("\n")
    assert tooli(*shlex.split(line)[2:]).output == shown


def test_the_sections_example_adds_one_and_drops_one():
    write("notes.py", APP.replace('app = Tooli("notes", "Look into notes.", version="1.0.0")', SECTIONS))
    tooli("generate-skill-package", "notes.py", "--output", "notes")
    skill = Path("notes/SKILL.md").read_text("utf-8")
    assert "## House style" in skill and "## Exit Codes" not in skill
