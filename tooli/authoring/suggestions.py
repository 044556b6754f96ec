"""What to write for each gap in a tool's metadata."""

from dataclasses import dataclass
from typing import TypedDict

from tooli.authoring.coverage import owner
from tooli.render.values import compact_json
from tooli.spec.coverage import Item, Measure, measure
from tooli.spec.lines import skeleton
from tooli.spec.model import ToolSpec


@dataclass(frozen=True)
class Stub:
    """A keyword for the author to fill in.

    In the source it is an empty value or a comment, and its sample is always in a comment.
    So an unfilled stub holds nothing that a document could show.
    """

    keyword: str
    sample: str
    empty: str | None = None
    """The value that says nothing, if the keyword has one."""


STUBS: dict[Measure, Stub] = {
    "description": Stub("description", '"What the tool is for."'),
    "triggers": Stub("triggers", '["a phrase that calls for this tool"]', "[]"),
    "anti_triggers": Stub("anti_triggers", '["a task that it is wrong for"]', "[]"),
    "annotations": Stub("annotations", "ReadOnly | Idempotent"),
    "examples": Stub("examples", '[{"args": [...], "description": "..."}]', "[]"),
    "output_schemas": Stub("output_example", '{"field": "value"}'),
    "error_codes": Stub("error_codes", '{"E3001": "What went wrong"}', "{}"),
}


class Gap(TypedDict):
    """One missing piece of metadata. `owner` is a command's name, or the tool's."""

    owner: str
    missing: str
    suggestion: str


def stub_for(spec: ToolSpec, item: Item) -> Stub | None:
    """The keyword that closes a gap. Help has none: it belongs in a docstring."""
    if item.measure == "examples" and item.command:
        example = {"args": skeleton(spec, item.command).args, "description": "..."}
        return Stub("examples", compact_json([example]), "[]")
    return STUBS.get(item.measure)


def gaps(spec: ToolSpec) -> list[Gap]:
    """The tool's own gaps, then each command's."""
    order = {command.name: index for index, command in enumerate(spec.commands)}
    items = sorted(measure(spec).gaps, key=lambda item: order[item.command.name] if item.command else -1)
    return [_gap(spec, item) for item in items]


def _gap(spec: ToolSpec, item: Item) -> Gap:
    if stub := stub_for(spec, item):
        missing, suggestion = stub.keyword, f"Add {stub.keyword}={stub.sample}"
    elif item.parameter:
        missing, suggestion = f"help for {item.parameter}", f"Add help= to {item.parameter}"
    else:
        missing, suggestion = "help", "Add a docstring"
    return Gap(owner=owner(spec, item), missing=missing, suggestion=suggestion)


def gaps_text(found: list[Gap]) -> str:
    if not found:
        return "No metadata is missing."
    return "\n".join(
        [
            "Missing metadata:",
            *(f"  ✗ {gap['owner']}: no {gap['missing']}" for gap in found),
            "",
            "Suggestions:",
            *(f"  → {gap['owner']}: {gap['suggestion']}" for gap in found),
        ]
    )
