import pytest

from tests.publish.helpers import NOTES, write


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working directory, with notes.py in it and an awkward name."""
    folder = tmp_path / "my prøject"
    write(folder / "notes.py", NOTES)
    monkeypatch.chdir(folder)
    return folder
