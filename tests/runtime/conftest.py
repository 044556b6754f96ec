import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """\
import os, subprocess, sys, time
from collections.abc import Iterator
from pathlib import Path
from tooli import *
from tooli.annotations import *
from tooli.errors import *
app = Tooli("demo", version="1.2.3")
"""


class Script:
    """An app in a file of its own, run in real processes."""

    def __init__(self, path):
        self.path = path
        self.argv = [sys.executable, str(path)]

    def run(self, *args, input=None, env=None):
        stdin = {"stdin": subprocess.DEVNULL} if input is None else {"input": input}
        return subprocess.run(
            [*self.argv, *args],
            capture_output=True,
            encoding="utf-8",
            cwd=self.path.parent,
            env={**os.environ, **(env or {})},
            timeout=60,
            **stdin,
        )


@pytest.fixture
def script(tmp_path):
    def write(body):
        path = tmp_path / "demo.py"
        path.write_text(f"{PRELUDE}{textwrap.dedent(body)}\napp()\n", encoding="utf-8")
        return Script(path)

    return write
