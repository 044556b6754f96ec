"""What a clictl file may hold: the keys of Tool Spec 1.0, and those that real files add to it."""

from __future__ import annotations

import re
from typing import Any

from tooli.formats.clictl import placeholders
from tooli.formats.clictl.paths import parse_path
from tooli.formats.clictl.shapes import (
    Place,
    Record,
    Shape,
    Walk,
    anything,
    boolean,
    choice,
    integer,
    list_of,
    map_of,
    parsed,
    seconds,
    text,
    unofficial,
)
from tooli.formats.clictl.transforms import transform_step


def _texts(keys: str) -> dict[str, Shape]:
    return dict.fromkeys(keys.split(), text)


def _described(fields: dict[str, Shape], *required: str, **extensions: Shape) -> Record:
    """A record that only informs, so that a key we do not know does no harm."""
    return Record(fields, extensions=extensions, required=required, unknown=lambda value: None)


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9-]*", name):
        raise ValueError(f"{name!r} must be lower-case letters, digits and hyphens, and start with a letter.")


def _auth(value: Any, parent: Any, place: Place, walk: Walk) -> Any:
    if isinstance(value, list):
        walk.mismatch(place, "a mapping", value, "tolerated")
    return _CREDENTIALS(value, parent, place, walk)


_REMARKS = "description summary title notes comment example examples docs docs_url tags deprecated "
TEXTS = list_of(text)
MAPPING = map_of(anything)
DURATION = parsed(seconds, convert=True)
PATH = parsed(parse_path)
URL = parsed(lambda url: placeholders.parse(url, placeholders.URL))
MESSAGE = parsed(lambda message: placeholders.parse(message, placeholders.MESSAGE))
METHOD = choice("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
TRANSFORMS = list_of(transform_step)
REQUIREMENTS = list_of(_described(_texts("name check url"), "name"))

_CREDENTIALS = list_of(
    Record(
        {"env": list_of(text, or_one=True), **_texts("header param")},
        extensions={
            **_texts("path body token_url secret_env"),
            "scopes": list_of(text, or_one=True),
            "optional": boolean,
        },
        remarks=_REMARKS + "instructions url",
        expected=("env",),
        closed=True,
    ),
    or_one=True,
)

SERVER = Record(
    {
        **_texts("command shell"),
        "url": URL,
        "args": TEXTS,
        "env": map_of(text),
        "headers": map_of(text),
        "timeout": DURATION,
        "requires": REQUIREMENTS,
    },
    remarks=_REMARKS + "keep_alive ping_interval reconnect rate_limit",
)

PARAM = Record(
    {
        **_texts("name description default example"),
        "type": choice(
            *("string", "int", "float", "bool", "array", "number"),
            boolean="bool",
            integer="int",
            object="object",
        ),
        "required": boolean,
        "in": choice("query", "body", "path", "header", arg="arg", flag="flag"),
        "values": TEXTS,
    },
    extensions={"variable": text, "map_to": PATH, "enum": TEXTS, "x-tooli-schema": MAPPING},
    remarks=_REMARKS + "min max minimum maximum pattern placeholder",
    required=("name",),
)

RETRY = Record(
    {
        "on": list_of(integer),
        "max_attempts": integer,
        "backoff": choice("exponential", "linear", "fixed"),
        "delay": DURATION,
    },
    extensions={"true": list_of(integer)},
    remarks=_REMARKS,
)

PAGINATION = Record(
    {
        "type": choice("page", "cursor", "offset"),
        **_texts("param per_page_param limit_param"),
        **dict.fromkeys(("per_page_default", "limit_default", "max_pages"), integer),
        **dict.fromkeys(("cursor_path", "has_more_path"), PATH),
    },
    remarks=_REMARKS,
)

ASSERTIONS = list_of(
    Record(
        {},
        extensions={
            "type": choice("status", "json", "exists", "not_empty", "contains", "jq", "cel", "js"),
            **dict.fromkeys(("values", "status"), list_of(integer, or_one=True)),
            **dict.fromkeys(("exists", "not_empty", "path"), list_of(PATH, or_one=True)),
            **_texts("value filter expression script"),
        },
        remarks=_REMARKS + "name message",
    )
)

TEST = Record(
    {},
    extensions={
        **_texts("action name"),
        "params": MAPPING,
        "timeout": DURATION,
        "assert": ASSERTIONS,
        "skip_unless_env": list_of(text, or_one=True),
        "expect": Record({"output_contains": list_of(text, or_one=True)}),
        "steps": list_of(
            Record(
                {"id": text, "expect_status": integer, "expect_fields": TEXTS, "optional": boolean},
                remarks=_REMARKS,
                required=("id",),
            )
        ),
    },
    remarks=_REMARKS,
)

STEP = Record(
    {
        **_texts("id tool action url path condition"),
        "method": METHOD,
        "headers": map_of(text),
        "auth": _auth,
        "params": MAPPING,
        "body": anything,
        **dict.fromkeys(("depends", "depends_on"), list_of(text, or_one=True)),
        "on_error": choice("fail", "skip", "continue"),
        "timeout": DURATION,
        "retry": RETRY,
        "assert": ASSERTIONS,
        "transform": list_of(transform_step, or_one=True),
    },
    remarks=_REMARKS + "name output",
    required=("id",),
)

ACTION = Record(
    {
        **_texts("name description output instructions"),
        "method": METHOD,
        "path": URL,
        "url": URL,
        "run": parsed(placeholders.parse),
        "params": list_of(PARAM),
        "auth": _auth,
        "transform": TRANSFORMS,
        "mutable": boolean,
        "stream": boolean,
        "stream_timeout": DURATION,
        "pagination": PAGINATION,
        "retry": RETRY,
        "assert": ASSERTIONS,
        "test": TEST,
        "response": MAPPING,
        "steps": list_of(unofficial(STEP)),
    },
    extensions={
        "headers": map_of(text),
        "timeout": DURATION,
        "request": Record({"method": METHOD, "path": URL, "url": URL, "headers": map_of(text)}),
        "pre_transform": TRANSFORMS,
        "body": anything,
        "query": text,
        "message": MESSAGE,
        "wait": DURATION,
        "collect": integer,
        "send": Record({"type": choice("json", "text"), "template": MESSAGE}, required=("template",)),
        "listen": Record(
            {
                "format": choice("json", "text"),
                "count": integer,
                "duration": DURATION,
                "transform": list_of(transform_step, or_one=True),
            }
        ),
        "x-tooli": _described({"stdin": text}),
    },
    remarks=_REMARKS + "safe category idempotent read_only cache rate_limit pricing returns",
    required=("name",),
)

SIGNING = Record(
    {
        "method": choice("hmac-sha256"),
        "payload": choice("body"),
        "secret_env": text,
        "inject": Record({"location": choice("header"), **_texts("param prefix")}, required=("param",)),
    },
    required=("secret_env", "inject"),
)

SPEC = Record(
    {
        "spec": choice("1.0", **{"1": "1.0"}),
        "name": parsed(_check_name, gravity="invalid"),
        "protocol": choice("http", "mcp", "skill", "website", "command"),
        **_texts("description version category instructions"),
        **dict.fromkeys(("tags", "allow", "deny", "depends"), TEXTS),
        **dict.fromkeys(("resources", "pricing", "privacy"), MAPPING),
        "server": SERVER,
        "auth": _auth,
        "actions": list_of(ACTION),
        "transforms": map_of(TRANSFORMS),
        "package": Record(
            {
                "registry": choice("npm", "pypi"),
                **_texts("name version manager runtime sha256"),
                "pinned": boolean,
            },
            extensions={"args": TEXTS},
            remarks=_REMARKS,
            required=("registry", "name", "version"),
        ),
        "source": _described(
            {**_texts("repo path ref"), "files": list_of(_described(_texts("path sha256"), "path"))}, "repo"
        ),
        "sandbox": Record(
            {
                "env": Record({"allow": TEXTS}),
                "network": Record({"allow": TEXTS}),
                "filesystem": Record({"read": TEXTS, "write": TEXTS}),
            }
        ),
        "publisher": _described(_texts("name url")),
        "prompts": _described({"system": text, "tool_instructions": map_of(text)}),
        "runtime": _described({"manager": text, "dependencies": TEXTS}),
    },
    extensions={
        "requires_system": REQUIREMENTS,
        "permissions": MAPPING,
        "signing": SIGNING,
        "test": _described({"actions": list_of(TEST)}),
    },
    remarks=_REMARKS + "install_mode metadata links author repository license rate_limit cache",
    required=("name", "protocol", "description"),
    expected=("spec",),
    closed=True,
    # A block of settings may change how requests are made, where a single value only describes the tool.
    unknown=lambda value: "unsupported" if isinstance(value, dict) else "ignored",
)
