"""Gives a model only the skill and a task, and judges its first answer. The answer is parsed, never run."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial

from tooli.render import documents
from tooli.spec import lines
from tooli.spec.model import ToolSpec
from tooli.verify.roundtrip.judging import Miss, judge
from tooli.verify.roundtrip.models import Model, NoAnswer, Reply
from tooli.verify.roundtrip.parsers import Parse
from tooli.verify.roundtrip.report import Attempt, Score
from tooli.verify.roundtrip.tasks import Task, skill_without_answer

PROMPT = """\
You are an AI agent. You have access to a CLI tool. Here is its documentation:

<skill>
{skill}
</skill>

Based ONLY on this documentation, write the exact bash command to: {task}"""

_THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)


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
        judge(spec, task, answer, parse)
    except Miss as miss:
        has_whole_block = answer.count("```") >= 2
        if reply.is_cut_off and not has_whole_block:
            return attempt("unanswered", "reply cut off", "--max-tokens allows a longer one.")
        return attempt("missed", *miss.args)
    return attempt("passed")
