"""The rule for what a check may run. Whatever it refuses is reported as parsed but not run."""

import os
from collections.abc import Sequence

from tooli.spec.lines import end_of_options
from tooli.spec.model import CommandSpec, Example, ToolSpec


def why_not_run(spec: ToolSpec, command: CommandSpec, example: Example) -> str | None:
    """The reason to leave an example alone, or `None` if it may run."""
    if spec.framework in ("clictl", "aitool"):
        return "a spec names real hosts and programs"
    if example.run is not None:
        return None if example.run else "it is marked as not to be run"

    is_read_only = command.behavior.read_only and not command.behavior.destructive
    if not is_read_only and not _is_dry_run(command, example.args):
        return 'the command is not read-only, and the call is no dry run; "run": true would allow it'
    if not example.expected_error and (secret := _unset_secret(command, example)):
        return f"{secret} is not set"
    return None


def _is_dry_run(command: CommandSpec, args: Sequence[str]) -> bool:
    """Whether a call is sure to be a dry run that the command supports."""
    words = args[: end_of_options(args)]
    if not command.supports_dry_run or "--dry-run" not in words:
        return False
    # After an option that wants a value, the word may be that value. A later spelling may turn it off again.
    wants_value = {flag for param in command.params if param.kind == "option" for flag in param.flags}
    previous = words[: words.index("--dry-run")][-1:]
    turned_off = any(word.replace("_", "-").startswith(("--no-dry-run", "--dry-run=")) for word in words)
    return not turned_off and not wants_value.intersection(word.replace("_", "-") for word in previous)


def _unset_secret(command: CommandSpec, example: Example) -> str | None:
    given = {word.partition("=")[0] for word in example.args}
    for param in command.params:
        needed = param.secret and param.required and given.isdisjoint(param.flags)
        if needed and param.envvar and param.envvar not in os.environ:
            return param.envvar
    return None
