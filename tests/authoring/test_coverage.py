from typing import TypedDict

import pytest

from tooli import Annotated, Option, Tooli
from tooli.annotations import Destructive, ReadOnly
from tooli.testing import TooliTestClient


class Row(TypedDict):
    name: str


@pytest.fixture
def client():
    app = Tooli("shop", "Run a shop.", triggers=["stock"])

    @app.callback()
    def shared(store: str = "main"): ...

    @app.command(
        annotations=ReadOnly,
        examples=[{"args": [], "expected_output": []}],
        error_codes={"E3001": "No stock"},
    )
    def rows(
        kind: Annotated[str, Option(help="Which")] = "", debug: Annotated[bool, Option(hidden=True)] = False
    ) -> list[Row]:
        """List the stock."""

    @app.command(annotations=Destructive)
    def clear(name: str) -> dict: ...

    @app.command(hidden=True)
    def secret(): ...

    return TooliTestClient(app)


def test_each_measure_names_who_lacks_it(client):
    report = client.invoke("eval coverage").json["result"]

    assert {name: each["missing"] for name, each in report["measures"].items()} == {
        "description": [],
        "triggers": [],
        "anti_triggers": ["shop"],
        "command_help": ["clear"],
        "examples": ["clear"],
        "output_schemas": ["clear"],
        "error_codes": ["clear"],
        "annotations": [],
        "parameter_help": ["clear name", "shop --store"],
    }
    assert report["score"] == round((3 * 100 + 4 * 50 + 100 / 3) / 9, 1)
    assert report["skill_tokens"] > 100
    assert [warning.split(" and ")[0] for warning in report["warnings"]] == [
        "clear: returns a bare dict or list",
        "clear: is destructive",
    ]


def test_the_threshold_decides_the_exit_code(client):
    assert client.invoke("eval coverage --threshold 59").exit_code == 0

    failed = client.invoke("eval coverage --threshold 60 --json")
    assert failed.exit_code == 70
    assert failed.json["error"]["code"] == "E4020"
    assert failed.json["error"]["details"]["score"] == 59.3


def test_a_person_gets_a_report_also_when_it_fails(client):
    assert "missing: clear name, shop --store" in client.invoke("eval coverage --text").stdout
    assert "missing: clear name, shop --store" in client.invoke("eval coverage --text --threshold 99").stderr


def test_upgrade_metadata_lists_the_same_gaps(client):
    measures = client.invoke("eval coverage").json["result"]["measures"]
    gaps = client.invoke("upgrade-metadata").json["result"]["gaps"]

    assert len(gaps) == sum(len(each["missing"]) for each in measures.values())
    assert '→ clear: Add examples=[{"args": ["<name>"]' in client.invoke("upgrade-metadata --text").stdout


def test_a_keyword_that_is_none_counts_as_missing():
    app = Tooli("bare")

    @app.command(examples=None)
    def go(): ...

    report = TooliTestClient(app).invoke(["eval", "coverage", "--json"]).json["result"]

    assert report["measures"]["examples"]["missing"] == ["go"]
