"""What the parameters of every framework have in common: schemas, defaults and names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any

from tooli.runtime.defaults import publishable
from tooli.runtime.params import ABSENT
from tooli.spec.model import ParamSpec, Schema

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_FORMATS = {
    "Path": "path",
    "PurePath": "path",
    "FileType": "file-path",
    "UUID": "uuid",
    "Decimal": "decimal",
    "date": "date",
}


def schema_of_class(kind: object) -> Schema:
    """The schema of a word that a program converts to `kind`. Text, unless it is known to be more."""
    if isinstance(kind, type) and kind in _JSON_TYPES:
        return {"type": _JSON_TYPES[kind]}
    bases = kind.__mro__ if isinstance(kind, type) else type(kind).__mro__
    format = next((_FORMATS[base.__name__] for base in bases if base.__name__ in _FORMATS), None)
    return {"type": "string", "format": format} if format else {"type": "string"}


def choice_schema(choices: Iterable[Any]) -> Schema:
    """Numbers stay numbers, and any other choice is the word that is typed."""
    values = [each if type(each) in (int, float) else str(each) for each in choices]
    kinds = {_JSON_TYPES[type(value)] for value in values}
    if len(kinds) != 1:
        return {"type": "string", "enum": list(map(str, values))}
    return {"type": kinds.pop(), "enum": values}


def list_schema(item: Schema, length: int | None = None) -> Schema:
    """The schema of several values; of exactly `length`, if that is given."""
    return {"type": "array", "items": item, **({"minItems": length, "maxItems": length} if length else {})}


def with_default(schema: Schema, default: object) -> Schema:
    """The schema with its default, unless there is none, or it belongs to this machine or this day."""
    choices = schema.get("items", schema).get("enum")
    value = publishable(_as_chosen(default, choices) if choices else default)
    return schema if value is ABSENT or value is None or value == [] else {**schema, "default": value}


def _as_chosen(default: object, choices: list[Any]) -> object:
    """The default in the spelling of the choices. One that is none of them only marks that none was made."""
    if isinstance(default, list | tuple):
        words = [_as_chosen(each, choices) for each in default]
        return None if None in words else words
    if default is None or default in choices:
        return default
    spellings = (default.value, default.name, default) if isinstance(default, Enum) else (default,)
    by_word = {str(choice).casefold(): choice for choice in choices} | {str(each): each for each in choices}
    words = [word for each in spellings for word in (str(each), str(each).casefold())]
    return next((by_word[word] for word in words if word in by_word), None)


def value_name(metavar: object) -> str:
    """The author's name for a value, unless it is a whole pattern such as `{a,b}` or `[KEY]...`."""
    return metavar if isinstance(metavar, str) and re.fullmatch(r"<?[A-Za-z][\w=:/-]*>?", metavar) else ""


def long_first(flags: Iterable[str]) -> tuple[str, ...]:
    """The spellings of an option, with those that explain themselves first."""
    return tuple(sorted(flags, key=lambda flag: not flag.startswith("--")))


def help_flag(spellings: Iterable[str]) -> str | None:
    """The one of the help option's spellings to print; None if there is no such option."""
    flags = sorted(spellings)
    return "--help" if "--help" in flags else max(flags, key=len, default=None)


def with_distinct_names(params: Sequence[ParamSpec]) -> tuple[ParamSpec, ...]:
    """Options that fill one variable, such as `--upper` and `--lower`, go by their flags."""
    uses = Counter(param.name for param in params)
    return tuple(
        replace(param, name=param.flags[0].lstrip("-/+").replace("-", "_"))
        if param.flags and (uses[param.name] > 1 or not param.name)
        else param
        for param in params
    )
