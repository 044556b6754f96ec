"""Estimates tokens without a tokenizer."""

import re

_SIGN = r"[!-/:-@\[-`{-~]"

# What each match adds, fitted by least squares to the tokenizer of SmolLM2 on skills, READMEs, YAML and JSON.
_WEIGHTS = {
    "word": (r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", 1.01),
    "long word with no space before it": (r"(?<![ A-Za-z])[A-Za-z][a-z]{6}", 0.92),
    "very long word": (r"[a-z]{9}", 0.33),
    "capitals": (r"[A-Z]{3}", 0.86),
    "spelling that is rare in English": (
        r"[b-df-hj-np-tv-xz]{4}|[jqz]|[aiou]\b(?<=[a-z]{4})|ung|ich|ei[nt]",
        1.26,
    ),
    "digit": (r"[0-9]", 1.06),
    "punctuation": (rf"{_SIGN}+", 0.95),
    "long punctuation": (rf" {_SIGN}{{2}}|{_SIGN}{{3}}", 0.52),
    "Markdown's punctuation": (rf"[`|\]]{_SIGN}|(?<=[-`])[|<]", 1.06),
    "white space that joins no word": (r"\n|  +| (?=[0-9])", 0.38),
    "accented Latin": (r"[\u0080-\u036f]", 2.19),
    "Greek, Cyrillic, Hebrew or Arabic": (r"[\u0370-\u07ff]", 0.94),
    "Indic, Chinese or Japanese": (r"[\u0800-\u1fff\u3000-\uabff]", 1.53),
    "Korean or emoji": (r"[\uac00-\U0010ffff]", 2.85),
    "symbol": (r"[\u2000-\u2fff]", 0.65),
}


def estimate_skill_tokens(text: str) -> int:
    """About how many tokens a skill takes in a model's context."""
    return round(sum(weight * len(re.findall(pattern, text)) for pattern, weight in _WEIGHTS.values()))
