"""The manifest is a stored format: what was saved must keep opening."""

import json
from pathlib import Path

import jsonschema
import pytest

from examples.file_tools import app
from tests.sources.helpers import shop
from tooli.errors import InputError
from tooli.sources.loading import describe
from tooli.spec import manifest

PINNED_SCHEMA = Path(__file__).with_name("manifest.schema.json")


def without_descriptions(schema):
    """A docstring may be reworded freely. A field that is called `description` is a mapping, and stays."""
    if not isinstance(schema, dict):
        return [without_descriptions(each) for each in schema] if isinstance(schema, list) else schema
    wording = ("description", "title")
    kept = (item for item in schema.items() if not (item[0] in wording and isinstance(item[1], str)))
    return {key: without_descriptions(value) for key, value in kept}


@pytest.fixture(scope="module", params=["tooli", "click"])
def spec(request):
    return describe(app).spec if request.param == "tooli" else shop("click", "cli").spec


def test_the_schema_is_pinned():
    """For a new optional field, update the pinned file. Any other change needs a new format version."""
    assert without_descriptions(manifest.schema()) == json.loads(PINNED_SCHEMA.read_text())


def test_a_manifest_fits_the_schema_and_reads_back_the_same(spec, tmp_path):
    jsonschema.validate(manifest.to_dict(spec), manifest.schema())
    path = tmp_path / "manifest.json"
    path.write_text(manifest.dumps(spec), encoding="utf-8-sig", newline="\r\n")
    assert manifest.read(path) == spec


def test_the_public_fields_are_always_there(spec):
    for command in manifest.to_dict(spec)["commands"]:
        assert {"name", "task_group", "params"} <= set(command)
        assert all({"name", "flags", "required", "schema"} <= set(param) for param in command["params"])


SMALLEST = """{"format_version": 1, "name": "x", "program": ["x"], "task_groups": [{"name": "All"}],
"commands": [{"name": "go", "task_group": "All", "params": [], "added_later": true}]}"""


def test_the_first_format_opens_and_unknown_fields_are_ignored(tmp_path):
    (tmp_path / "m.json").write_text(SMALLEST)
    assert manifest.read(tmp_path / "m.json").commands[0].name == "go"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SMALLEST[:-1], "m.json:2: not JSON"),
        ("[" * 100_000, "too deep"),
        ("[]", "not a tooli manifest"),
        (SMALLEST.replace(": 1", ": 2"), "format_version 2"),
        (SMALLEST.replace('"params": []', '"params": [{"name": 5}]'), "commands.0.params.0.name"),
        (SMALLEST.replace('"task_group": "All"', '"task_group": "Al"'), "Did you mean 'All'"),
    ],
    ids=["cut", "deep", "other", "newer", "type", "group"],
)
def test_a_bad_manifest_names_the_place(tmp_path, text, expected):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(InputError, match=expected):
        manifest.read(tmp_path / "m.json")
