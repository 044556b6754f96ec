"""Estimates tokens without a tokenizer."""

import re

_PIECE = re.compile(r" ?[A-Za-z]{1,9}|\d| ?[^\sA-Za-z\d]{1,2}|\s+")


def estimate_skill_tokens(text: str) -> int:
    """About how many tokens a skill takes in a model's context."""
    return len(_PIECE.findall(text))
