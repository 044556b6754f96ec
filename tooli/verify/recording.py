"""Turns real runs into snapshots that hold on another day and machine, and give nothing of this one away."""

from dataclasses import replace
from functools import partial

from tooli.errors import InputError, ToolError
from tooli.sources.tool import Tool
from tooli.spec.model import CommandSpec, Example, Output
from tooli.spec.snapshots import fingerprint, takes_snapshot, with_outputs, write_snapshots
from tooli.verify.examples import all_examples, in_parallel, run_example
from tooli.verify.permission import why_not_run
from tooli.verify.results import output_difference, result_problem
from tooli.verify.scrubbing import Scrubber
from tooli.verify.wildcards import generalized
from tooli.verify.workspace import DEFAULT_TIMEOUT


def update_snapshot_file(tool: Tool, *, timeout: float = DEFAULT_TIMEOUT) -> tuple[Tool, str]:
    """Record what is missing or changed, and drop what is stale. Gives the new tool, and a note."""
    path = tool.snapshot_file
    if path is None:
        raise InputError(
            f"{tool.spec.name} has no source file or overlay to keep snapshots beside.",
            suggestion="Name the app itself as the target.",
        )
    updated = with_fresh_outputs(tool, replace_changed=True, timeout=timeout)
    write_snapshots(updated.spec, path)

    pairs = zip(all_examples(tool.spec), all_examples(updated.spec), strict=True)
    count = sum(before.output != after.output for (_, before), (_, after) in pairs)
    return updated, f"Snapshots recorded in {path}: {count}." if count else "No new snapshot was recorded."


def with_fresh_outputs(tool: Tool, *, replace_changed: bool, timeout: float = DEFAULT_TIMEOUT) -> Tool:
    """The tool, with a recorded output for each example that states none, may run, and succeeds.

    A snapshot that still matches stays as it is. One that does not is replaced only with `replace_changed`.
    """
    pairs = [(command, example) for command, example in all_examples(tool.spec) if takes_snapshot(example)]
    outputs = in_parallel(partial(_capture, tool, *pair, replace_changed, timeout) for pair in pairs)
    snapshots = {
        fingerprint(*pair): output.value for pair, output in zip(pairs, outputs, strict=True) if output
    }
    return replace(tool, spec=with_outputs(tool.spec, snapshots))


def _capture(
    tool: Tool, command: CommandSpec, example: Example, replace_changed: bool, timeout: float
) -> Output | None:
    current = example.output
    if (current and not replace_changed) or why_not_run(tool.spec, command, example):
        return current

    # A failure is for validation to report. It records nothing, and loses nothing.
    try:
        first = run_example(tool, command, example, timeout=timeout)
        if result_problem(command, example, first):
            return current
        if current and not output_difference(current.value, first):
            return current
        second = run_example(tool, command, example, timeout=timeout)
    except ToolError:
        return current
    if second.failed:
        return current

    scrubber = Scrubber(tool, command, example)
    return Output(
        value=generalized(scrubber.scrub(first.result), scrubber.scrub(second.result)), recorded=True
    )
