"""Turns the command lines in an app's help into examples, as far as its parser accepts them."""

from collections.abc import Sequence
from dataclasses import replace

from tooli.sources.frameworks.checking import Check, refusal
from tooli.sources.frameworks.help_calls import HelpLine, Program, is_label, read_lines
from tooli.sources.frameworks.help_text import keep_lines
from tooli.sources.frameworks.tree import Node
from tooli.spec.model import Example


def move_examples(root: Node, check: Check, module: str) -> None:
    """Give each command the calls of it that any help shows, and take them out of that help.

    A line that the parser refuses is dropped, since it would not run. One that prose leans on stays as well.
    A call may also start with the program's file or `module`.
    """
    mover = _Mover(root, check, Program(root.name, module))
    for node in root.walk():
        node.help, node.epilog = mover.remaining(node.help), mover.remaining(node.epilog)


class _Mover:
    def __init__(self, root: Node, check: Check, program: Program) -> None:
        self._root = root
        self._program = program
        self._check = check

    def remaining(self, help: str) -> str:
        if not self._program.is_named_in(help):
            return help
        kept: list[str] = []
        for paragraph in help.split("\n\n"):
            is_announced = bool(kept) and kept[-1].endswith(":")
            lines = list(read_lines(paragraph, self._program, expects_call=is_announced))
            if not any(line.calls for line in lines):
                kept.append(paragraph)
                continue

            true_lines = [line for line in lines if all(map(self._accepts, line.calls))]
            left = [line for line in true_lines if not (line.is_plain and self._adopt(line))]
            if all(line.is_filler for line in left):
                while kept and is_label(kept[-1]):
                    kept.pop()
                if not (kept and kept[-1].endswith(":")):
                    continue
            kept.append("\n".join(map(_shown, true_lines)))
        return "\n\n".join(filter(str.strip, kept))

    def _accepts(self, args: Sequence[str]) -> bool:
        return refusal(self._check, args) is None

    def _adopt(self, line: HelpLine) -> bool:
        """Make the line an example of the command that it calls, if that is a visible one."""
        node, words = self._root, line.calls[0]
        name, group_args = "", {}
        printed: list[str] = []
        while step := _next_command(node, words):
            before, node, words = step
            if before:
                group_args[name] = before
            name = f"{name} {node.name}".strip()
            printed += (*before, node.name)

        is_command = node.runs_alone and bool(name or not node.children)
        if (
            not is_command
            or {"--help", "--version"} & set(line.calls[0])
            or not self._accepts((*printed, *words))
        ):
            return False
        # Validation never runs it: the files that the author had in mind are not there.
        example = Example(args=words, group_args=group_args, stdin=line.stdin, run=False)
        if example not in (replace(each, description="") for each in node.examples):
            node.examples.append(replace(example, description=line.remark))
        return True


def _next_command(
    group: Node, words: tuple[str, ...]
) -> tuple[tuple[str, ...], Node, tuple[str, ...]] | None:
    """The group's own words, the command that follows them, and that command's words."""
    children = group.children_by_name
    takes_value = {flag for param in group.params if param.kind == "option" for flag in param.flags}
    for position, word in enumerate(words):
        if word in children and not (position and words[position - 1] in takes_value):
            return words[:position], children[word], words[position + 1 :]
    return next((((), child, words) for child in group.children if child.is_default), None)


def _shown(line: HelpLine) -> str:
    return keep_lines(line.text) if line.calls and not line.text[0].isspace() else line.text
