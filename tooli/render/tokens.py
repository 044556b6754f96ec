"""Moved to tooli.runtime.tokens."""

from tooli.runtime.tokens import estimate_skill_tokens as estimate_skill_tokens
