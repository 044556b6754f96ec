"""The few colours that help and errors use. Importing rich for them would double their time."""

from __future__ import annotations

from collections.abc import Callable

BOLD = "1"
DIM = "2"
RED = "1;31"
YELLOW = "1;33"
CYAN = "36"

Paint = Callable[[str, str], str]


def painter(color: bool) -> Paint:
    """A function from a style and a text to the styled text."""
    return lambda style, text: f"\x1b[{style}m{text}\x1b[0m" if color and text else text
