"""Text that is printed as it is."""

from __future__ import annotations

import json
from typing import Any


class Document(str):
    """A result that is printed as it is, even when piped. Only an explicit `--json` wraps it."""

    __slots__ = ()

    @classmethod
    def of_json(cls, value: Any) -> Document:
        return cls(json.dumps(value, indent=2, ensure_ascii=False))


def json_text(value: Any, *, on_screen: bool = False) -> str:
    """One line for a program. For a screen it is indented, and holds no code that drives a terminal."""
    if not on_screen:
        return json.dumps(value, ensure_ascii=False)
    escapes = {code: f"\\u{code:04x}" for code in range(127, 160)}
    return json.dumps(value, ensure_ascii=False, indent=2).translate(escapes)
