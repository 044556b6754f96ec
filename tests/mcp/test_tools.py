"""What clients are told about tools, and how calls behave. The client checks each result's schema."""

import asyncio
import json
import threading

import pytest
from jsonschema import Draft202012Validator
from mcp import MCPError

from tests.mcp.helpers import in_process
from tests.mcp.served_app import app
from tooli import Annotated, Context, Option, Tooli


@pytest.fixture(scope="module")
def session():
    with in_process(app) as session:
        yield session


def test_hints_say_only_what_the_author_did(session):
    hints = {name: tool.annotations.model_dump(exclude_none=True) for name, tool in session.tools().items()}
    none = dict.fromkeys(["read_only_hint", "destructive_hint", "idempotent_hint", "open_world_hint"], False)
    assert hints["add"] == {**none, "read_only_hint": True, "idempotent_hint": True}
    assert hints["burn"] == {**none, "destructive_hint": True}
    assert hints["login"] == {**none, "open_world_hint": True}
    assert hints["store"] == {"read_only_hint": False}


def test_descriptions_say_when_to_use_a_tool_and_what_it_needs(session):
    tools = session.tools()
    assert tools["add"].description == "Add two numbers.\n\nWhen to use: You need a sum."
    assert "yes: true" in tools["burn"].description


def test_output_schemas_are_valid_and_describe_the_result(session):
    tools = session.tools()
    for tool in tools.values():
        Draft202012Validator.check_schema(tool.output_schema)
    trees = Draft202012Validator(tools["tree"].output_schema)
    assert trees.is_valid(session.call("tree"))
    assert not trees.is_valid({"ok": True, "meta": {}, "result": {"name": "a", "children": [{"name": 1}]}})
    assert trees.is_valid(session.call("tree", depth="x"))


@pytest.mark.parametrize("name", ["backdoor", "mcp_serve", "generate-skill", "tag", ""])
def test_only_listed_tools_can_be_called(session, name):
    assert name not in session.tools()
    assert session.call(name)["error"]["code"] == "E1001"


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "field"),
    [
        ("add", {}, "E1004", "a"),
        ("add", {"a": "1"}, "E1003", "a"),
        ("add", {"a": 1, "b": 11}, "E1003", "b"),
        ("add", {"a": 1, "c": 1}, "E1002", "c"),
        ("add", {"a": 1, "limit": 1}, "E1002", "limit"),
        ("say", {"word": "a", "dry_run": True}, "E1006", "dry_run"),
        ("login", {"key": "mine"}, "E1002", "key"),
        ("login", {}, "E2001", "key"),
        ("books", {"limit": 0}, "E1003", "limit"),
        ("titles", {}, "E1004", "rows"),
        ("titles", {"rows": [{"id": "x"}]}, "E1003", "rows"),
        ("hang", {}, "E4050", "timeout"),
    ],
)
def test_calls_are_checked_as_on_the_command_line(session, tool, arguments, code, field):
    error = session.call(tool, **arguments)["error"]
    assert (error["code"], error["field"]) == (code, field)
    assert "--" not in json.dumps(error)


def test_errors_name_arguments_and_leave_their_values_alone(session):
    assert session.call("add")["error"]["message"] == "Missing argument 'a'."
    message = session.call("add", a=1, b="--b")["error"]["message"]
    assert message == "Invalid value for 'b': expected an integer, got \"--b\"."
    assert "TOOLI_SECRET_KEY in the server's environment" in session.call("login")["error"]["message"]


def test_an_event_loop_is_used_again_only_if_nothing_is_left_on_it():
    loopy, loops, alive = Tooli("loopy"), [], []

    async def rows():
        yield 1

    @loopy.command
    async def leave(what: str = ""):
        loops.append(loop := asyncio.get_running_loop())
        await asyncio.sleep(0.001)
        if what == "task":
            alive.append(loop.create_task(asyncio.Event().wait()))
        elif what == "timer":
            loop.call_later(60, print)
        elif what == "generator":
            alive.append(rows())
            await anext(alive[-1])
        elif what == "executor":
            await asyncio.to_thread(int)

    with in_process(loopy) as session:
        for what in ("task", "timer", "generator", "executor"):
            assert session.call("leave")["ok"] and session.call("leave", what=what)["ok"]
            assert loops[-1] is loops[-2]
            assert loops[-1].is_closed(), what


def test_pages_and_fields(session):
    first = session.call("books", limit=3, fields="title")
    assert first["result"] == [{"title": f"Book {number}"} for number in range(3)]
    rest = session.call("books", cursor=first["meta"]["next_cursor"])
    assert [book["id"] for book in rest["result"]] == [3, 4]
    assert (first["meta"]["truncated"], rest["meta"]["truncated"]) == (True, False)
    assert session.call("tree", fields="name")["result"] == {"name": "level 2"}


def test_piped_input_is_the_data_itself(session):
    assert session.call("titles", rows=[{"id": 1, "title": "Emma"}])["result"] == ["Emma"]


def test_a_destructive_tool_needs_yes_and_its_preview_does_not(session, tmp_path):
    file = tmp_path / "book"
    file.touch()
    assert "yes: true" in session.call("burn", path=str(file))["error"]["suggestion"]["fix"]
    assert session.call("burn", path=str(file), yes="true")["error"]["field"] == "yes"
    assert session.call("burn", path=str(file), dry_run=True)["result"][0]["action"] == "delete"
    assert session.call("burn", path=str(file), dry_run=True, careless=True)["error"]["code"] == "E5003"
    assert file.exists()
    assert session.call("burn", path=str(file), yes=True)["result"] == {"id": 1, "title": "book"}
    assert not file.exists()


def test_a_dry_run_follows_its_job_into_a_pool_that_an_earlier_call_started(session, tmp_path):
    session.call("store", path=str(tmp_path / "real"), pooled=True)
    preview = session.call("store", path=str(tmp_path / "dry"), pooled=True, dry_run=True)
    assert [path.name for path in tmp_path.iterdir()] == ["real"]
    assert preview["result"][0]["action"] == "write"


def test_a_result_that_breaks_its_schema_is_reported_and_not_lost(session):
    error = session.call("odd", kind="lie")["error"]
    assert (error["code"], error["details"]) == ("E5004", {"result": "no list"})


def test_nan_within_a_result_is_null_as_on_the_command_line():
    statistics = Tooli("statistics")

    @statistics.command
    def means() -> dict[str, float]:
        return {"some": 1.5, "none": float("nan")}

    with in_process(statistics) as session:
        assert session.call("means")["result"] == {"some": 1.5, "none": None}


def test_a_result_at_any_depth_gets_an_answer():
    nested = Tooli("nested")

    @nested.command
    def nest(depth: int):
        return json.loads("[" * depth + "]" * depth)

    with in_process(nested) as session:
        envelopes = [session.call("nest", depth=depth) for depth in range(190, 210)]
    assert {envelope.get("error", {}).get("code") for envelope in envelopes} == {None, "E5002"}


def test_a_flood_of_progress_is_thinned_out(session):
    reports = []

    async def on_progress(done, total, message):
        reports.append(done)

    session.start("count", on_progress, stages=[20_000]).result()
    session.call("add", a=1)
    assert reports[-1] == 20_000
    assert len(reports) < 2_000


def test_a_cancelled_call_stops_at_its_next_report(session):
    started = threading.Event()

    async def on_progress(*report):
        started.set()

    call = session.start("count-forever", on_progress)
    assert started.wait(60)
    call.cancel()
    assert session.call("has-stopped")["result"] is True


@pytest.mark.parametrize("uri", ["skill://nothing", "skill://shelf/../manifest", "file:///served_app.py"])
def test_an_unknown_resource_is_an_error(session, uri):
    with pytest.raises(MCPError, match="Unknown resource"):
        session.read(uri)


def test_names_are_valid_and_distinct():
    odd, group = Tooli("odd"), Tooli("tag")
    odd.add_app(group)
    group.command("list")(lambda: "nested")
    odd.command("tag_list")(lambda: "flat")
    odd.command("größe")(lambda: "size")
    with in_process(odd) as session:
        results = {name: session.call(name)["result"] for name in session.tools()}
    assert results == {"tag_list_2": "nested", "tag_list": "flat", "gr__e": "size"}


def test_a_broken_command_or_example_leaves_the_other_tools_working(caplog):
    broken = Tooli("broken")
    broken.add_lazy("no_such_module:function", "absent")

    @broken.command
    def unusable(lock: threading.Event): ...

    broken.command("fine")(lambda: 1)
    with in_process(broken) as session:
        assert list(session.tools()) == ["fine"]
        assert session.call("fine")["result"] == 1
        with pytest.raises(MCPError, match="no_such_module"):
            session.read("skill://documentation")
    assert "'unusable' cannot take its parameter 'lock'" in caplog.text


def test_shared_options_are_arguments_unless_they_are_local():
    shared = Tooli("shared")

    @shared.callback()
    def options(ctx: Context, region: str = "eu", url: Annotated[str, Option(local_only=True)] = "ours"):
        ctx.obj = [region, url]

    shared.command("where")(lambda ctx: ctx.obj)
    with in_process(shared) as session:
        assert session.call("where", region="us")["result"] == ["us", "ours"]
        assert session.call("where", url="theirs")["error"]["code"] == "E1002"


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "array", "items": {"$ref": "#/definitions/n"}, "definitions": {"n": {"type": "integer"}}},
        {"$id": "urn:list", "type": "array", "items": {"anyOf": [{"type": "integer"}, {"$ref": "#"}]}},
        {"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "integer"}]},
    ],
)
def test_a_hand_written_output_schema_holds_inside_the_envelope(schema):
    written = Tooli("written")
    written.command("ones", output_schema=schema, supports_dry_run=True)(lambda: [1, 1])
    with in_process(written) as session:
        assert session.call("ones")["result"] == [1, 1]
