"""The limits of a call, and how much of its result, without secrets, a message may show."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from tooli.errors import ToolRuntimeError, ToolTimeoutError
from tooli.runtime.masking import spellings

MAX_RESULT_BYTES = 64 * 1024 * 1024
MAX_EXCERPT_CHARACTERS = 1000
MASK = "***"
SHORTEST_SECRET = 8
"""Hiding a shorter value in a result would garble ordinary words and numbers."""

_SECRET_NAME = re.compile(r"SECRET|PASSW|(KEY|TOKEN|AUTH)\d*$", re.IGNORECASE)
_URL_WITH_PASSWORD = re.compile(r"[\w+.-]+://[^/:@]*:[^/@]+@")


def too_large(what: str) -> ToolRuntimeError:
    """The error for a reply or an output that passes the limit."""
    return ToolRuntimeError(
        f"{what} is larger than the limit of {MAX_RESULT_BYTES:,} bytes.",
        code="E4013",
        suggestion="Ask for less data.",
    )


def timed_out(what: str, seconds: float | None) -> ToolTimeoutError:
    """The error for a call that passes its spec's time limit, which `--timeout` cannot extend."""
    return ToolTimeoutError(
        f"{what} timed out after {seconds or 0:g} s.",
        suggestion="Raise the spec's timeout, or ask for less work.",
    )


def is_secret(variable: str, value: str) -> bool:
    """Whether a variable's value is hidden even in a result. A folder or an account's id belongs there."""
    return len(value) >= SHORTEST_SECRET and bool(
        _SECRET_NAME.search(variable) or _URL_WITH_PASSWORD.match(value)
    )


def masked(value: Any, secrets: Sequence[str]) -> Any:
    """A text or JSON value with every secret hidden, also where it is encoded for a URL or for JSON."""
    if isinstance(value, dict):
        return {key: masked(item, secrets) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [masked(item, secrets) for item in value]
    if isinstance(value, str):
        forms = {form for secret in secrets for form in spellings(secret)}
        for form in sorted(forms, key=len, reverse=True):
            value = value.replace(form, MASK)
    return value


def excerpt(text: str, secrets: Sequence[str] = ()) -> str:
    """The start of what a server or a program said. Masking comes first, so no secret is cut in half."""
    shown: str = masked(text, secrets).strip()
    return shown if len(shown) <= MAX_EXCERPT_CHARACTERS else shown[:MAX_EXCERPT_CHARACTERS] + "..."
