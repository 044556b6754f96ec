"""Gives a model only the skill and a task, and judges its first answer. The answer is parsed, never run."""

import json
import re
from collections.abc import Callable, Iterable
from functools import cache, partial

from markdown_it import MarkdownIt

from tooli.errors import InputError
from tooli.render import documents
from tooli.spec import lines, shell
from tooli.spec.model import ToolSpec
from tooli.verify.models import Model, NoAnswer, Reply
from tooli.verify.roundtrip_parsers import Call, Parse, tool_calls
from tooli.verify.roundtrip_report import Attempt, Score
from tooli.verify.roundtrip_tasks import Task, skill_without_answer

PROMPT = """\
You are an AI agent. You have access to a CLI tool. Here is its documentation:

<skill>
{skill}
</skill>

Based ONLY on this documentation, write the exact bash command to: {task}"""

_THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_SHELL_PROMPT = re.compile(r"^[ \t]*\$ ", re.MULTILINE)


class _Miss(Exception):
    """Why an answer is wrong: the kind of mistake, then the particulars."""


def run_roundtrip(spec: ToolSpec, tasks: Iterable[Task], model: Model, parse: Parse) -> Score:
    """Ask each task once, in a conversation of its own."""
    whole_skill = cache(partial(documents.skill, spec))
    attempts = []
    final: NoAnswer | None = None
    for task in tasks:
        if final:
            attempts.append(_attempt(spec, task)("unanswered", final.cause, final.detail))
            continue
        skill = skill_without_answer(spec, task, parse) if task.example else whole_skill()
        try:
            reply = model.ask(PROMPT.format(skill=skill.strip(), task=task.text))
        except NoAnswer as failure:
            final = failure if failure.is_final else None
            attempts.append(_attempt(spec, task)("unanswered", failure.cause, failure.detail))
        else:
            attempts.append(_verdict(spec, task, reply, parse))
    commands = tuple(lines.label(spec, command) for command in spec.commands)
    return Score(spec.name, model.name, model.provider, commands, tuple(attempts))


def _attempt(spec: ToolSpec, task: Task) -> Callable[..., Attempt]:
    return partial(Attempt, task.calls[-1].command or spec.name, task.text, task.line)


def _verdict(spec: ToolSpec, task: Task, reply: Reply, parse: Parse) -> Attempt:
    attempt = partial(_attempt(spec, task), reply=reply.text)
    answer = _THINKING.sub("", reply.text)
    try:
        _judge(spec, task, answer, parse)
    except _Miss as miss:
        has_whole_block = answer.count("```") >= 2
        if reply.is_cut_off and not has_whole_block:
            return attempt("unanswered", "reply cut off", "--max-tokens allows a longer one.")
        return attempt("missed", *miss.args)
    return attempt("passed")


def _judge(spec: ToolSpec, task: Task, reply: str, parse: Parse) -> None:
    """Raise `_Miss` unless the reply makes the task's calls. A dry run may come first, as skills advise."""
    try:
        calls = [parse(args) for args in _answer(spec, reply)]
    except InputError as error:
        raise _Miss("refused by the parser", error.message) from None
    while len(calls) > len(task.calls) and calls[0].values.get("dry_run"):
        del calls[0]
    if len(calls) != len(task.calls):
        raise _Miss("wrong number of calls", f"Expected {len(task.calls)}, got {len(calls)}.")
    for expected, given in zip(task.calls, calls, strict=True):
        _compare(expected, given)


def _answer(spec: ToolSpec, reply: str) -> list[tuple[str, ...]]:
    """The tool's calls in the first piece of the reply that has any."""
    for code in _pieces_of_code(reply, lines.line(spec)):
        calls = tool_calls(spec, code)
        only_names_it = calls == [()] and "" not in spec.commands_by_name
        if calls and not only_names_it:
            if shell.has_open_quote(code):
                raise _Miss("refused by the parser", "A quote is never closed.")
            return calls
    raise _Miss("no command", f"The reply has no call of {lines.line(spec)}.")


def _pieces_of_code(reply: str, program: str) -> list[str]:
    """Code blocks, lines that start with the program, code spans, and at last any line."""
    reply = _SHELL_PROMPT.sub("", reply.replace("\r\n", "\n"))
    tokens = MarkdownIt().parse(reply)
    blocks = [token.content for token in tokens if token.type in ("fence", "code_block")]
    inline = [child for token in tokens for child in token.children or ()]
    spans = [child.content.removeprefix("$ ") for child in inline if child.type == "code_inline"]
    all_lines = re.split(r"(?<!\\)\n", reply)
    bare = "\n".join(line for line in all_lines if line.lstrip().startswith(f"{program} "))
    return [*blocks, bare, *spans, *all_lines]


def _compare(expected: Call, given: Call) -> None:
    if given.command != expected.command:
        raise _Miss("wrong command", f"Expected '{expected.command}', got '{given.command}'.")
    differences = [
        f"{name}: expected {_shown(expected, name)}, got {_shown(given, name)}"
        for name in {**expected.values, **given.values}
        if expected.values.get(name) != given.values.get(name)
    ]
    if differences:
        raise _Miss("wrong arguments", "; ".join(differences) + ".")
    if expected.confirmed and not given.confirmed:
        raise _Miss("not confirmed", "Without --yes it would be refused.")


def _shown(call: Call, name: str) -> str:
    return json.dumps(call.values[name], ensure_ascii=False) if name in call.values else "no value"
