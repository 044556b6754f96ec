"""Hides secrets in JSON values."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

MASK = "********"


def spellings(secret: str) -> set[str]:
    """The secret as it may appear: as it is, in a Python repr, in JSON and in a URL."""
    text = secret.strip()
    encoded = text.encode(errors="surrogateescape")
    forms = {text, repr(text)[1:-1], repr(encoded)[2:-1], quote(encoded, safe=""), quote(encoded)}
    forms |= {quote_plus(encoded), json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
    return forms - {""}


def mask(value: Any, secrets: Iterable[str]) -> Any:
    """`value` with every secret replaced, in keys too. Longer secrets must come first."""
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, MASK)
        return value
    if isinstance(value, list):
        return [mask(item, secrets) for item in value]
    if isinstance(value, dict):
        return {mask(key, secrets): mask(item, secrets) for key, item in value.items()}
    return MASK if type(value) is int and str(value) in secrets else value
