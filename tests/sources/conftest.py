import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """Makes a virtual environment with only the given packages, and gives its folder."""

    def make(*requirements):
        folder = tmp_path_factory.mktemp("venv")
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        if requirements:
            pip = [sys.executable, "-m", "pip", "--python", folder, "install", "--quiet", "--no-compile"]
            subprocess.run([*pip, *requirements], check=True, timeout=600)
        return folder

    return make
