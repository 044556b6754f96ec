"""The commands that every app has. They live in higher layers, so only import strings stand here."""

from __future__ import annotations

from functools import cache

from tooli.runtime.app import Lazy, Tooli

WRITING = "Writing documents"
CHECKING = "Checking a tool"
STARTING = "Starting and migrating"
RUNNING = "Running and converting"

_GROUPS = {
    "eval": (CHECKING, "Measure how well an agent can use the tool."),
    "mcp": (RUNNING, "Serve the tool over the Model Context Protocol."),
}
_COMMANDS = {
    "generate-skill": (WRITING, "skill:generate_skill", "Print SKILL.md, or validate its examples."),
    "generate-skill-package": (WRITING, "skill:generate_skill_package", "Write the skill as a folder."),
    "install-skill": (WRITING, "skill:install_skill", "Put the skill where agents look for it."),
    "generate-claude-md": (WRITING, "skill:generate_claude_md", "Print or update CLAUDE.md."),
    "generate-source-hints": (WRITING, "authoring:generate_source_hints", "Summarise the tool in a comment."),
    "upgrade-metadata": (STARTING, "authoring:upgrade_metadata", "List missing metadata, or insert stubs."),
    "eval coverage": (CHECKING, "authoring:coverage", "Report how complete the metadata is."),
    "eval agent-test": (CHECKING, "evals:agent_test", "Check the tool against its own contract."),
    "eval skill-roundtrip": (CHECKING, "evals:skill_roundtrip", "Score a model that has only the skill."),
    "mcp serve": (RUNNING, "mcp:serve", "Run the MCP server."),
    "mcp config": (RUNNING, "mcp:config", "Print the configuration for an MCP client."),
    "completion": (RUNNING, "completion:completion", "Print a shell's completion script."),
}


def add_built_ins(app: Tooli, *, omit: tuple[str, ...]) -> None:
    """Register them all, without the parameters named in `omit`."""
    owners = {"": app}
    for name, (task_group, reference, summary) in _COMMANDS.items():
        group, _, word = name.rpartition(" ")
        if group not in owners:
            owners[group] = Tooli(group, _GROUPS[group][1])
            app.add_app(owners[group], task_group=_GROUPS[group][0])
        options = {"help": summary, "task_group": task_group}
        owners[group].entries[word] = Lazy(f"tooli.cli.{reference}", word, options, omit)  # type: ignore[arg-type]


@cache
def built_ins() -> Tooli:
    """As they are inside a user's app: about that app, so with no TARGET and no way to describe one."""
    app = Tooli()
    add_built_ins(app, omit=("tool", "overlay", "name"))
    return app


@cache
def agent_flags() -> Tooli:
    """The functions behind the global flags that print documents."""
    app = Tooli()
    for name in ("agent_bootstrap", "agent_manifest", "help_agent"):
        app.add_lazy(f"tooli.cli.skill:{name}", name=name)
    return app
