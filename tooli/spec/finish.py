"""The last step from any source to the spec that the documents read."""

from dataclasses import replace

from tooli.spec.model import ToolSpec
from tooli.spec.sections import check_sections
from tooli.spec.steps import StepCompleter
from tooli.spec.workflows import infer_workflows


def finish(spec: ToolSpec) -> ToolSpec:
    """Check the section ids, complete the author's command lines and infer workflows. Idempotent."""
    check_sections(spec)
    complete = StepCompleter(spec)
    declared = (complete.workflow(workflow) for workflow in spec.workflows if workflow.kind == "declared")
    return replace(
        spec,
        commands=tuple(map(complete.command, spec.commands)),
        workflows=(*declared, *infer_workflows(spec)),
    )
