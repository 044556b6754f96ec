"""Decides which defaults may be printed. Many are facts about the machine or the day, not about the tool."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterator
from enum import Enum
from typing import Any

from tooli.runtime.jsonable import to_json
from tooli.runtime.params import ABSENT, Param

_DAY = 86_400
_SECRET_WORDS = ("TOKEN", "SECRET", "PASSWORD", "PASSWD", "KEY", "CREDENTIAL", "AUTH", "DSN", "DATABASE_URL")
_PERSONAL_VARIABLES = ("USER", "LOGNAME", "HOSTNAME")
_TOO_LONG_FOR_CHANCE = 12
_ADDRESS = r" at 0x[0-9a-f]+"
_RANDOM_UUID = r"[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}"
_VALUE_TYPES = ("date", "datetime", "time", "Decimal", "UUID")


def published_default(param: Param) -> Any:
    """A parameter's default as JSON, or `ABSENT`."""
    if param.secret or param.default is None or param.options.get("show_default") is False:
        return ABSENT
    return publishable(param.default)


def publishable(value: Any) -> Any:
    """`value` as JSON, or `ABSENT` for a sentinel, a function, the time, a local path or a leaked secret.

    A path in the home folder is written with `~`.
    """
    if isinstance(value, Enum):
        is_sentinel = type(value).__name__.strip("_").lower().startswith(("sentinel", "missing", "unset"))
        return ABSENT if is_sentinel else publishable(value.value)
    if isinstance(value, list | tuple | set | frozenset | dict):
        return _collection(value)
    if isinstance(value, str | os.PathLike):
        return _text(str(value))
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        is_passing = abs(value - time.time()) < _DAY or _holds_process_id(str(value))
        return ABSENT if is_passing or to_json(value) is None else value
    if type(value).__name__ in _VALUE_TYPES:
        return ABSENT if _is_fresh(value) else to_json(value)
    is_record = hasattr(value, "model_dump") or hasattr(value, "__dataclass_fields__")
    return publishable(to_json(value)) if is_record and not isinstance(value, type) else ABSENT


def _collection(value: Any) -> Any:
    items = [publishable(item) for item in (value.values() if isinstance(value, dict) else value)]
    if any(item is ABSENT for item in items):
        return ABSENT
    if isinstance(value, dict):
        return to_json(dict(zip(value, items, strict=True)))
    return sorted(items, key=str) if isinstance(value, set | frozenset) else items


def _is_fresh(value: Any) -> bool:
    """Whether a date, a time or an id was probably made when the app was imported."""
    if hasattr(value, "toordinal"):
        return bool(
            abs(value.toordinal() - value.today().toordinal()) <= 1 or getattr(value, "microsecond", 0)
        )
    return bool(getattr(value, "microsecond", 0) or getattr(value, "version", None))


def _text(text: str) -> Any:
    today = (
        time.strftime(form, moment)
        for form in ("%Y-%m-%d", "%Y%m%d")
        for moment in (time.localtime(), time.gmtime())
    )
    if re.search(f"{_ADDRESS}|{_RANDOM_UUID}", text) or _holds_process_id(text):
        return ABSENT
    if any(day in text for day in today):
        return ABSENT
    home = os.path.expanduser("~")  # noqa: PTH111
    if any(_mentions(text, folder) for folder in _local_folders() if not _mentions(home, folder)):
        return ABSENT
    if _mentions(text, home):
        return "~" + text.removeprefix(home) if text.startswith(home) else ABSENT
    return ABSENT if _is_from_environment(text) else text


def _holds_process_id(text: str) -> bool:
    """A low id, as containers have, would too often equal an honest default."""
    return os.getpid() > 1000 and str(os.getpid()) in re.findall(r"\d+", text)


def _is_from_environment(text: str) -> bool:
    """A short text can equal a variable by chance, so it counts only if the variable is a private one."""
    for name, value in os.environ.items():
        if not value or value not in text:
            continue
        is_private = name in _PERSONAL_VARIABLES or any(word in name.upper() for word in _SECRET_WORDS)
        if value == text and (is_private or len(value) >= _TOO_LONG_FOR_CHANCE):
            return True
        if is_private and len(value) >= _TOO_LONG_FOR_CHANCE:
            return True
    return False


def _local_folders() -> Iterator[str]:
    yield from (os.getcwd(), sys.prefix, os.environ.get("TMPDIR", ""))  # noqa: PTH109
    for entry in sys.path:
        yield entry.removesuffix(f"{os.sep}src")


def _mentions(text: str, folder: str) -> bool:
    folder = folder.rstrip(os.sep)
    return os.path.isabs(folder) and f"{folder}{os.sep}" in f"{text}{os.sep}"  # noqa: PTH117
