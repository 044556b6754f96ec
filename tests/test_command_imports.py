"""A `tooli` command imports only the large packages that it uses."""

import shutil
import subprocess
import sys

import pytest

from tests.docs_examples import ROOT

LARGE = {
    *("anthropic", "asyncio", "click", "httpx2", "jsonschema", "libcst", "markdown_it", "mcp", "mkdocs"),
    *("openai", "pydantic", "rich", "sphinx", "yaml"),
}


@pytest.mark.parametrize(
    ("line", "used"),
    [
        ("--help", set()),
        ("run app.py disk-usage", set()),
        ("info app.py", set()),
        ("generate-skill app.py", set()),
        ("generate-claude-md app.py", set()),
        ("generate-source-hints app.py", set()),
        ("upgrade-metadata app.py", set()),
        ("eval coverage app.py", set()),
        ("mcp config app.py", set()),
        ("aitool init my_tool", set()),
        ("build app.py --output out", {"yaml"}),
        ("export app.py --format clictl --output out", {"yaml"}),
        ("validate app.py", {"markdown_it", "yaml"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_command_imports_only_what_it_uses(line, used, tmp_path):
    shutil.copy(ROOT / "examples/file_tools.py", tmp_path / "app.py")
    argv = [sys.executable, "-X", "importtime", "-m", "tooli", *line.split()]
    report = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {row.rpartition("|")[2].strip() for row in report.splitlines()}

    assert "tooli" in imported
    assert imported & LARGE <= used
