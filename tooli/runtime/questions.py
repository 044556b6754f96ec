"""Answers the global flags that ask about an app instead of running it."""

from __future__ import annotations

from tooli.runtime.invoke import invoke, meta_of
from tooli.runtime.outcome import Outcome
from tooli.runtime.output import Document
from tooli.runtime.parser import CommandLine
from tooli.runtime.request import Request
from tooli.runtime.route import Route, find
from tooli.runtime.terminal import Terminal


def answer(question: str, line: CommandLine, terminal: Terminal) -> Outcome:
    route = line.named_route
    if line.route.command and len(route.entries()) == 1:
        route = line.route  # An app with one default command is that command.
    if question in ("agent_bootstrap", "agent_manifest", "help_agent"):
        return _from_documents(question, route, bool(line.last_of(["verified"])), terminal)
    outcome = Outcome(meta_of(route))
    if question == "schema":
        from tooli.runtime.schemas import schema_document

        outcome.result = schema_document(route)
        outcome.returned = Document.of_json(outcome.result)
    elif question == "version":
        outcome.result = outcome.returned = Document(
            route.root.version or f"{route.root.title} has no version"
        )
    else:
        from tooli.runtime.help import help_text

        outcome.result = outcome.returned = Document(help_text(route, color=terminal.colors_stdout))
    return outcome


def _from_documents(question: str, route: Route, verified: bool, terminal: Terminal) -> Outcome:
    from tooli.runtime.built_ins import agent_flags

    request = Request(Route(route.root, (), find(agent_flags(), question).command, built_in=True))
    arguments = {"agent_bootstrap": {"verified": verified}, "help_agent": {"command": route.name}}
    request.fill(arguments.get(question, {}), remote=False)  # type: ignore[arg-type]
    return invoke(request, terminal)
