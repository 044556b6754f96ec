"""The install.sh and verify.sh of a skill package. They are POSIX sh, and need no execute bit."""

import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from tooli.spec.lines import example_args, install_check
from tooli.spec.model import CommandSpec, Example, ToolSpec

_INSTALL = """\
#!/bin/sh
# Installs the tool unless it already works, then checks it.
set -eu
here=$(dirname "$0")

if ! sh "$here/verify.sh" >/dev/null 2>&1; then
{install}
fi
exec sh "$here/verify.sh"
"""

_VERIFY = """\
#!/bin/sh
# Checks that the tool is installed and answers as this skill says.
set -eu
name={name}

fail() {{
    printf '%s: %s\\n' "$name" "$1" >&2
    exit 1
}}

command -v {executable} >/dev/null || fail 'not found on PATH'
{checks}
printf '%s: ready\\n' "$name"
"""


def install_script(spec: ToolSpec) -> str:
    """Runs the tool's install line. Without one it only checks: a guessed name installs anyone's code."""
    unknown = f"{spec.name} gives no install command. Install it as its author says, and put it on PATH."
    return _INSTALL.format(install="    " + (spec.install or f"printf '%s\\n' {shlex.quote(unknown)} >&2"))


def verify_script(spec: ToolSpec) -> str:
    """Starts the tool, compares its version, and runs one harmless example."""
    checks = [*_start_check(spec), *_example_check(spec)]
    return _VERIFY.format(
        name=shlex.quote(spec.name), executable=shlex.quote(spec.program[0]), checks="\n".join(checks)
    )


def _start_check(spec: ToolSpec) -> Iterator[str]:
    line = install_check(spec)
    yield f"answer=$({line} </dev/null) || {_fail(f'{line} failed')}"
    # Other frameworks may print a version that differs from the one we know.
    if spec.framework == "tooli" and spec.version and spec.version_flag:
        mismatch = _fail(f"this skill is for version {spec.version}, and another is installed")
        yield f"printf '%s\\n' \"$answer\" | grep -qwF -e {shlex.quote(spec.version)} || {mismatch}"


def _example_check(spec: ToolSpec) -> Iterator[str]:
    if spec.framework in ("clictl", "aitool") or any(variable.required for variable in spec.env_vars):
        return
    pairs = ((command, example) for command in spec.commands for example in command.examples)
    chosen = next((pair for pair in pairs if _runs_anywhere(*pair)), None)
    if chosen is None:
        return

    command, example = chosen
    yield from ("", "work=$(mktemp -d)", "trap 'rm -rf \"$work\"' EXIT")
    for name, text in example.files.items():
        path = PurePosixPath(name)
        if path.parent.name:
            yield f'mkdir -p "$work"/{shlex.quote(str(path.parent))}'
        yield f'printf %s {shlex.quote(text)} >"$work"/{shlex.quote(str(path))}'

    line = shlex.join([*spec.program, *example_args(spec, command, example)])
    fed = f"printf %s {shlex.quote(example.stdin)} | {line}" if example.stdin else f"{line} </dev/null"
    yield f'(cd "$work" && {fed}) >/dev/null || {_fail(f"{line} failed")}'


def _runs_anywhere(command: CommandSpec, example: Example) -> bool:
    """Whether an example is known to succeed, and needs nothing but its own small files."""
    return (
        command.behavior.read_only is True
        and not (command.behavior.open_world or command.behavior.destructive)
        and not any(param.secret for param in command.params)
        and example.run is not False
        and example.output is not None
        and example.expected_error is None
        and all(_is_plain_file(name, text) for name, text in example.files.items())
        and sum(map(len, [*example.files.values(), example.stdin or ""])) <= 2000
    )


def _is_plain_file(name: str, text: str) -> bool:
    return not name.startswith("/") and not name.endswith("/") and ".." not in name and "\0" not in text


def _fail(message: str) -> str:
    return f"fail {shlex.quote(message)}"
