"""Sections for an agent that works on the tool's own code. All of it comes from the real project."""

from collections.abc import Iterator

from tooli.render.outline import Code, Inline, Section, Span, bullets, section
from tooli.render.sections.commands import help_note
from tooli.spec import lines
from tooli.spec.model import Project, ToolSpec


def build_and_test(spec: ToolSpec) -> Section:
    """The lines that set the project up and check it."""
    project = spec.project or Project()
    return section("build-test", "Build & Test", Code("\n".join((*project.setup, *project.checks)), "bash"))


def architecture(spec: ToolSpec) -> Section:
    """The notable files."""
    project = spec.project or Project()
    app = {project.app_file: "Defines the app"} if project.app_file else {}
    entries = ((Span(path), ": ", purpose) for path, purpose in {**app, **project.layout}.items())
    return section("architecture", "Architecture", bullets(entries))


def agent_invocation(spec: ToolSpec) -> Section:
    """Where to learn more about calling the tool."""
    bootstrap = ("The whole skill: ", Span(lines.line(spec, "--agent-bootstrap"), "bash"), ".")
    notes = bullets([help_note(spec), bootstrap if spec.conventions else ""])
    return section("agent-invocation", "Agent Invocation", notes)


def key_patterns(spec: ToolSpec) -> Section:
    """How a tooli app's commands are written."""
    patterns = (
        "Return typed values instead of printing: the annotation becomes the output schema.",
        "Raise an error from `tooli.errors` with a `code`, and list the code in the command's `error_codes`.",
        "Give each command an example with `expected_output`, or an `output_example` if it cannot be run.",
    )
    return section("key-patterns", "Key Patterns", bullets(patterns) if spec.framework == "tooli" else None)


def development_workflow(spec: ToolSpec) -> Section:
    """The steps of a change."""
    steps = list(_development_steps(spec))
    return section(
        "development-workflow", "Development Workflow", bullets(steps, numbered=True) if steps[1:] else None
    )


def _development_steps(spec: ToolSpec) -> Iterator[Inline]:
    if spec.framework in ("clictl", "aitool"):
        return
    project = spec.project or Project()
    if project.app_file:
        yield ("Edit the command; the app is in ", Span(project.app_file), ".")
    if project.checks:
        yield ("Run ", Span(project.checks[0], "bash"), ".")
    if validate := lines.built_in_args(spec, "generate-skill", "--validate"):
        yield ("Run ", Span(lines.line(spec, *validate), "bash"), " to check the examples.")
    if spec.conventions:
        yield ("Read the skill that ", Span(lines.line(spec, "--agent-bootstrap"), "bash"), " now prints.")
