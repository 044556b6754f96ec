import os
import shlex
import subprocess
import sys
from pathlib import Path

from tests.authoring.helpers import python, script_of, tooli, write
from tests.docs_examples import blocks


def run_tooli_lines(block):
    for line in block.splitlines():
        outcome = tooli(*shlex.split(line)[1:])
        assert outcome.exit_code == 0, outcome.output


def test_the_tutorial(folder):
    _, create, _, *steps = blocks("docs/tutorial.md", "bash")
    run_tooli_lines(create.removesuffix("cd wordy\n"))
    source = Path("wordy/wordy/app.py")
    [command] = blocks("docs/tutorial.md", "python")
    source.write_text(source.read_text().replace("if __name__", f"{command}\n\nif __name__"))

    # These stand for what pip would install.
    scripts = {"wordy": script_of(folder / "wordy"), "pytest": ["-m", "pytest"], "mkdocs": ["-m", "mkdocs"]}
    for name, args in scripts.items():
        write(f"bin/{name}", f'#!/bin/sh\nexec {shlex.join([sys.executable, *args])} "$@"\n').chmod(0o755)
    env = {**os.environ, "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", "".join(steps)], cwd="wordy", env=env, check=True)

    for skill in ("SKILL.md", "site/skills/wordy/SKILL.md", ".claude/skills/wordy/SKILL.md"):
        assert "wordy count note.txt" in Path("wordy", skill).read_text()


def test_the_page_on_metadata():
    app, stubs, hints = blocks("docs/metadata.md", "python")
    write("notes.py", app)

    run_tooli_lines("".join(blocks("docs/metadata.md", "bash")))

    assert stubs in Path("notes.py").read_text()
    assert hints in Path("notes.py").read_text()


def test_the_page_on_typer(folder):
    before, after = blocks("docs/from-typer.md", "python")
    write("greeter.py", before)

    run_tooli_lines(*blocks("docs/from-typer.md", "bash"))

    assert Path("greeter/greeter/app.py").read_text() == after
    assert python(*script_of(folder / "greeter"), "Ada", "-n", "2").stdout == "Hello Ada! Hello Ada! \n"
