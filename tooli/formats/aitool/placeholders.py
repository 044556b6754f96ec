"""Finds `{parameter}` and `${VARIABLE}` in an endpoint's URL, headers and arguments."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

_PLACEHOLDER = re.compile(
    r"\$\{(?P<dollar>[A-Za-z_]\w*)\}|\{\{ *(?P<double>[^{} ]+) *\}\}|\{(?P<single>[^{}]+)\}"
)


@dataclass(frozen=True)
class Placeholder:
    """One place that a value fills."""

    name: str
    is_variable: bool
    """Filled from the environment, not from a parameter."""


def split(template: str, parameters: Container[str]) -> Iterator[str | Placeholder]:
    """A template's text and placeholders, in order. Braces around anything but a parameter are text."""
    position = 0
    for found in _PLACEHOLDER.finditer(template):
        name = found["dollar"] or found["double"] or found["single"]
        if name in parameters or found["dollar"]:
            if found.start() > position:
                yield template[position : found.start()]
            yield Placeholder(name, is_variable=name not in parameters)
            position = found.end()
    if position < len(template):
        yield template[position:]
