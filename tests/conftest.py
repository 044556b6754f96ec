import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def neutral_environment(monkeypatch):
    """Keep the caller's agent, output mode and colour settings out of every test."""
    for name in ("CLAUDECODE", "CLAUDE_CODE", "TOOLI_OUTPUT", "NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def corpus():
    """The folder that holds `data/clictl`, `data/aitool` and `requirements/clictl-schema.json`."""
    return Path(os.environ["TOOLI_CORPUS"])
