"""The commands that check, list, describe, test, run and convert any target, and those of aitool.json."""

from __future__ import annotations

from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeVar, cast

import tooli
from tooli import ANY, Annotated, Argument, Context, Option, record_dry_action
from tooli.annotations import Idempotent, OpenWorld, ReadOnly
from tooli.cli.findings import fail, remark, wants_text
from tooli.cli.samples import example_on_hello
from tooli.cli.targets import NameOption, OverlayOption
from tooli.errors import InputError, StateError, ToolRuntimeError
from tooli.formats.categories import Category
from tooli.runtime.output import Document
from tooli.runtime.terminal import escape_controls

if TYPE_CHECKING:
    from tooli.run.results import TestResult

Data = TypeVar("Data")

_BAD_TARGET = {"E1000": "The target does not exist, or cannot be loaded"}
_LABELS = {"passed": "PASS", "failed": "FAIL", "skipped": "SKIP"}
_WEATHER = {
    "specs/weather.yaml": """\
spec: "1.0"
name: weather
protocol: http
description: Current weather.
server: {url: "https://weather.example"}
actions:
  - {name: now, path: /now, params: [{name: city, required: true}]}
"""
}


def _on_weather(line: str, description: str, expected_output: Any) -> dict[str, Any]:
    return {**example_on_hello(line, description, expected_output), "files": _WEATHER}


def _report(ctx: Context, data: Data, text: str) -> Data:
    """`text` for a person, and `data` for a program."""
    # The declared type is what programs get, and so what the command's schema has to say.
    return cast(Data, Document(escape_controls(text))) if wants_text(ctx) else data


def _count(number: int, plural: str) -> str:
    return f"{number} {plural.removesuffix('s') if number == 1 else plural}"


@tooli.command(
    annotations=ReadOnly,
    when_to_use="You wrote or received a spec, and want each problem with its file, line and path.",
    examples=[
        _on_weather(
            "specs --strict",
            "Check a folder against the published schemas",
            {"valid": True, "files": 1, "errors": 0, "warnings": 0, "problems": []},
        )
    ],
    error_codes={**_BAD_TARGET, "E1020": "A file has an error; `details.problems` lists each"},
)
def validate(ctx: Context, targets: list[str], strict: bool = False) -> dict[str, Any]:
    """Report each problem in a tool's description.

    A spec is only read. An app is imported, and its parser checks every line of its documents.

    Args:
        targets: Specs, registries, folders, manifests or apps.
        strict: Fail exactly the specs that the format's published schema rejects.
    """
    from tooli.sources.tool import Target
    from tooli.verify.targets import problems_by_file

    found = (problems_by_file(Target(target), strict=strict) for target in targets)
    files = {file: problems for each in found for file, problems in each.items()}
    problems = [problem for each in files.values() for problem in each]
    errors = [problem for problem in problems if problem.severity == "error"]
    counts = {"files": len(files), "errors": len(errors), "warnings": len(problems) - len(errors)}
    data = {"valid": not errors, **counts, "problems": [problem.to_dict() for problem in problems]}
    summary = ", ".join(_count(number, noun) for noun, number in counts.items()) + "."
    if errors:
        error = InputError("\n".join([*map(str, errors), summary]), "E1020", "Correct each error.", data)
        fail(ctx, error, "\n".join(map(str, problems)), summary)
    return _report(ctx, data, "\n".join([*map(str, problems), summary]))


@tooli.command(
    annotations=ReadOnly,
    when_to_use="You have a folder or a registry of specs, and want to know which tools it has.",
    examples=[
        _on_weather("specs --fields name,format", "List a folder", [{"name": "weather", "format": "clictl"}])
    ],
    error_codes=_BAD_TARGET,
)
def list_tools(
    ctx: Context, folder: Annotated[str, Argument()] = ".", category: str | None = None
) -> list[dict[str, Any]]:
    """List the tools in a folder, by category.

    Args:
        folder: A folder, a registry, or any other target.
        category: Only the tools of this category.
    """
    from tooli.sources import summaries
    from tooli.sources.tool import Target

    is_folder_name = Path(folder).name == folder and Path(folder).is_dir()  # Even if a program has it too.
    rows = summaries.rows(Target(f"./{folder}" if is_folder_name else folder))
    rows = [row for row in rows if category in (None, row["category"])]
    return _report(ctx, rows, summaries.rows_as_text(rows))


@tooli.command(
    annotations=ReadOnly,
    when_to_use="You want to see at a glance what a tool is for, and how to call it.",
    examples=[_on_weather("specs/weather.yaml --fields name", "Describe a spec", {"name": "weather"})],
    error_codes=_BAD_TARGET,
)
def info(ctx: Context, target: str) -> dict[str, Any]:
    """Describe a tool: its purpose, its variables, and each command with its parameters.

    Args:
        target: A spec, a registry, a folder, a manifest or an app.
    """
    from tooli.sources import summaries
    from tooli.sources.tool import Target

    facts = summaries.account(Target(target))
    return _report(ctx, facts, summaries.account_as_text(facts))


@tooli.command(
    annotations=OpenWorld,
    supports_dry_run=True,
    when_to_use="You want to know whether a tool does what its description says.",
    examples=[
        example_on_hello(
            "hello.py", "Run an app's examples", {"passed": ANY, "failed": 0, "skipped": 0, "tests": ANY}
        )
    ],
    error_codes={**_BAD_TARGET, "E4040": "A test failed; `details.tests` has each verdict"},
)
def test(ctx: Context, target: str, base_url: str | None = None, yes: bool = False) -> dict[str, Any]:
    """Run the tests in a spec, or the examples of an app. A spec's tests call the real tool.

    Args:
        target: A spec, a registry, a folder or an app.
        base_url: Send a spec's requests to this server instead.
        yes: Also run the tests that change something or need consent.
    """
    from tooli.sources.tool import Target
    from tooli.verify.targets import run_tests

    verdicts = list(run_tests(Target(target), base_url=base_url, yes=yes, dry_run=ctx.dry_run))
    counts = {status: sum(result.status == status for _, result in verdicts) for status in _LABELS}
    data = {**counts, "tests": [{"tool": tool, **vars(result)} for tool, result in verdicts]}
    summary = ", ".join(f"{number} {status}" for status, number in counts.items()) + "."
    text = "\n".join(_verdict(*each) for each in verdicts) or f"{target} has no tests."
    if failures := [_verdict(tool, result) for tool, result in verdicts if result.status == "failed"]:
        message = "\n".join([*failures, summary])
        fail(ctx, ToolRuntimeError(message, "E4040", "Correct the tool, or its tests.", data), text, summary)
    return _report(ctx, data, f"{text}\n{summary}")


def _verdict(tool: str, result: TestResult) -> str:
    return f"{_LABELS[result.status]}  {tool}: {result.name}\n{indent(result.message, ' ' * 6)}".rstrip()


@tooli.command(
    passthrough=True,
    annotations=OpenWorld,
    when_to_use="You want to call a clictl spec, an aitool.json file, or an app that is not installed.",
    examples=[example_on_hello("hello.py greet Ada", "Run an app from its file", "Hello, Ada")],
    error_codes=_BAD_TARGET,
)
def run(target: str, *args: str) -> NoReturn:
    """Run a tool as a tooli app. Everything after TARGET is the tool's own, its flags and built-ins too.

    Args:
        target: A spec, a registry, a folder or a tooli app.
        args: For a spec, the action and then its parameters.
    """
    from tooli.sources import foreign
    from tooli.sources.tool import Target

    if path := foreign.spec_path(Target(target)):
        app = foreign.app_of(path, target)
    else:
        from tooli.sources.loading import import_app

        app = import_app(Target(target))
    raise SystemExit(app.run(args))


@tooli.command(
    annotations=Idempotent,
    when_to_use="Another runner or registry should know about your tool.",
    examples=[
        example_on_hello(
            "hello.py --format aitool --output tools",
            "Write one aitool.json file for each command",
            {
                "folder": "tools",
                "files": ["greet.aitool.json", "hello_aitool.py", "registry.json"],
                "not_held": ANY,
            },
        )
    ],
    error_codes={**_BAD_TARGET, "E3010": "A file in the way is not an earlier export"},
)
def export(
    ctx: Context,
    target: str,
    format: Annotated[Literal["clictl", "aitool", "manifest"], Option("--format", "-f")],
    output: Annotated[Path, Option("--output", "-o")],
    overlay: OverlayOption = None,
    name: NameOption = None,
) -> dict[str, Any]:
    """Write a tool as clictl, aitool.json or a manifest, and list what the format cannot hold.

    Args:
        target: A tooli app or a spec. Any target can be written as a manifest.
        format: The format to write.
        output: The folder to write to.
    """
    from tooli.publish import exports
    from tooli.sources.tool import Target

    done = exports.export(Target(target, name=name, overlay=overlay), format, output)
    text = [f"Wrote {output / file}" for file in done.files]
    if done.losses:
        text += ["", f"The {format} format cannot hold:", *(f"- {loss}" for loss in done.losses)]
    data = {"folder": str(output), "files": list(done.files), "not_held": done.losses}
    return _report(ctx, data, "\n".join(text))


@tooli.command(
    supports_dry_run=True,
    when_to_use="You want to describe a function, an HTTP endpoint or a program in aitool.json.",
    examples=[
        {
            "args": ["search_orders", "--category", "data_retrieval"],
            "description": "Start a file in this folder",
            "expected_output": {"file": "search_orders.aitool.json"},
            "run": True,
        }
    ],
    error_codes={"E3010": "The file exists already"},
)
def aitool_init(
    name: str,
    category: Annotated[Category, Option("--category", "-c")] = "other",
    output: Annotated[Path, Option("--output", "-o")] = Path(),
) -> dict[str, str]:
    """Write a new aitool.json file, valid and ready to fill in.

    Args:
        name: The tool's name. It is written in snake_case.
        category: What kind of work it does.
        output: The folder to write to, or the file itself if it ends in .json.
    """
    from tooli.files import write_atomically
    from tooli.formats.aitool.writing import starter

    file_name, text = starter(name, category)
    file = output if output.suffix == ".json" else output / file_name
    if file.exists():
        raise StateError(f"{file} exists already.", "E3010", "Choose another name, or move that file.")
    if not record_dry_action("write", file):
        write_atomically(file, text)
    return {"file": str(file)}


@tooli.command(
    annotations=Idempotent,
    supports_dry_run=True,
    when_to_use="You added, changed or removed aitool.json files in a folder.",
    examples=[
        {
            "args": ["."],
            "description": "Create or update registry.json here",
            "expected_output": {
                "file": "registry.json",
                "added": [],
                "updated": [],
                "missing": [],
                "skipped": [],
            },
            "run": True,
        }
    ],
    error_codes={"E1000": "The folder does not exist, or its registry.json is not valid"},
)
def registry_update(
    ctx: Context, folder: Annotated[Path, Argument()] = Path(), prune: bool = False
) -> dict[str, Any]:
    """Bring registry.json up to date. Statuses, and whatever else people wrote in it, stay.

    Args:
        folder: The folder of aitool.json files.
        prune: Remove the entries whose file is gone.
    """
    from tooli.files import write_atomically
    from tooli.formats.aitool import indexing, registry

    changes, file = indexing.plan_update(folder, prune=prune), folder / registry.FILE_NAME
    found = {key: getattr(changes, key) for key in ("added", "updated", "missing", "skipped")}
    if changes.text is not None and not record_dry_action("write", file, found):
        write_atomically(file, changes.text)
    for reason in changes.skipped:
        remark(ctx, f"Left out: {reason}")
    return {"file": str(file), **found}
