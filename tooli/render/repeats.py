"""Finds the options and errors that most of a tool's commands share, so that a skill explains each once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tooli.spec.model import CommandSpec, Failure, ParamSpec

Repeats = dict[tuple[str, str], str]
"""By a command's name and one of its flags or error codes, the earlier command that says the same."""

_FEWEST_SHARERS = 3
_SMALLEST_SHARE = 0.75


def find_repeats(commands: Sequence[CommandSpec]) -> Repeats:
    """What most of `commands`, given in the order of the document, would say alike."""
    sharers: dict[tuple[str, str], list[tuple[str, ParamSpec | Failure]]] = defaultdict(list)
    for command in commands:
        for word, text, entry in _entries(command):
            sharers[word, text].append((command.name, entry))

    repeats: Repeats = {}
    for (word, _), ((owner, first), *others) in sharers.items():
        if 1 + len(others) >= max(_FEWEST_SHARERS, _SMALLEST_SHARE * len(commands)):
            repeats |= {(name, word): owner for name, entry in others if _adds_nothing(entry, first)}
    return repeats


def _entries(command: CommandSpec) -> Iterator[tuple[str, str, ParamSpec | Failure]]:
    """What a call requires is always spelt out where the call is."""
    for param in command.params:
        if param.flags and not (param.required or param.exclusive_group):
            yield param.flags[0], param.help, param
    for failure in command.failures:
        yield failure.code, failure.meaning, failure


def _adds_nothing(entry: ParamSpec | Failure, first: ParamSpec | Failure) -> bool:
    return entry == first or (isinstance(entry, Failure) and not entry.steps)
