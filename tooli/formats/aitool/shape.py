"""The structure that version 1 of the format gives a file. Every object may have further keys."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tooli.formats.aitool.categories import CATEGORIES
from tooli.runtime.check import Mismatch, Schema, check

Place = tuple[str | int, ...]

_ABOUT_PARTS = ("required", "properties", "items")


def _object(*required_keys: str, **keys: Schema) -> Schema:
    return {"type": "object", "required": required_keys, "properties": keys}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _one_of(*choices: str) -> Schema:
    return {"enum": choices}


def _matching(pattern: str, advice: str) -> Schema:
    return {"type": "string", "pattern": pattern, "advice": advice}


def _between(minimum: float, maximum: float) -> Schema:
    return {"type": "number", "minimum": minimum, "maximum": maximum}


def _all(shape: Schema, *keys: str) -> dict[str, Schema]:
    return dict.fromkeys(keys, shape)


TEXT: Schema = {"type": "string"}
NUMBER: Schema = {"type": "number"}
INTEGER: Schema = {"type": "integer"}
SWITCH: Schema = {"type": "boolean"}
OBJECT = _object()
TEXTS = _list(TEXT)
VERSION = _matching(r"^\d+\.\d+\.\d+$", "three numbers, such as 1.0.0")

ENDPOINTS = {
    "python_function": _object("module", "function", module=TEXT, function=TEXT),
    "http": _object(
        "method", "url", method=_one_of("GET", "POST", "PUT", "DELETE", "PATCH"), url=TEXT, headers=OBJECT
    ),
    "cli": _object("command", command=TEXT, args=TEXTS),
}

_MANIFEST = _object(
    *("id", "name", "version", "category"),
    id=_matching(
        r"^[a-z0-9._-]+\.[a-z0-9._-]+\.[a-z0-9_-]+$",
        "three or more lower-case parts with dots between, such as com.example.search",
    ),
    name=_matching(r"^[a-z_][a-z0-9_]*$", "a snake_case name, such as search_orders"),
    version=VERSION,
    display_name=TEXT,
    description={**TEXT, "maxLength": 500},
    category=_one_of(*CATEGORIES),
    tags=TEXTS,
    provider=_object(**_all(TEXT, "name", "contact", "support_url", "documentation_url")),
)
_CAPABILITIES = _object(
    "primary_function",
    primary_function=TEXT,
    **_all(TEXTS, "supported_operations", "data_sources", "output_formats"),
    **_all(SWITCH, "supports_streaming", "idempotent", "stateful", "requires_auth"),
)
_EXECUTION = _object(
    *("protocol", "endpoint", "parameters", "returns"),
    protocol=_one_of("function_call", "http", "grpc", "websocket", "cli"),
    endpoint={**_object("type", type=_one_of(*ENDPOINTS)), "by_type": ENDPOINTS},
    parameters=_object(type=_one_of("object"), required=TEXTS, properties=OBJECT),
    returns=_object(success_schema=OBJECT, success_criteria=TEXTS),
    timeout_seconds={**NUMBER, "minimum": 0},
)
_GUIDANCE = _object(
    "when_to_use",
    when_to_use=_list(
        _object("trigger", trigger=TEXT, confidence=_one_of("high", "medium", "low"), examples=TEXTS)
    ),
    when_not_to_use=_list(_object(**_all(TEXT, "scenario", "reason", "alternative_tool"))),
    best_practices=TEXTS,
    common_mistakes=_list(_object(**_all(TEXT, "mistake", "consequence", "fix"))),
)
_RECOVERY = _object(
    "strategy",
    strategy=_one_of(
        "retry", "retry_with_backoff", "wait_and_retry", "alternate_tool", "fail", "prompt_user"
    ),
    max_retries=INTEGER,
    backoff_ms=_list(INTEGER),
    wait_seconds=NUMBER,
    **_all(TEXT, "fallback_tool", "message_to_user"),
)
_HANDLER = _object(
    "error_type", "recovery", recovery=_RECOVERY, **_all(TEXT, "error_type", "error_code", "detection")
)
_EXAMPLE = _object(
    "input", "output", **_all(OBJECT, "input", "output"), **_all(TEXT, "name", "description", "context")
)
_TESTING = _object(
    contract_tests=_list(_object(name=TEXT, input=OBJECT, assertions=TEXTS)),
    integration_tests=_list(_object(name=TEXT, input=OBJECT, expected=OBJECT)),
    validation_rules=TEXTS,
)
_OPERATIONS = _object(
    performance=_object(
        latency_ms=_object(**_all(NUMBER, "p50", "p95", "p99")),
        throughput_qps=NUMBER,
        resource_usage=_object(**_all(NUMBER, "memory_mb", "cpu_cores")),
    ),
    reliability=_object(**_all(_between(0, 100), "availability_percent", "error_rate_percent")),
    cost=_object(
        tier=_one_of("free", "low", "medium", "high"),
        pricing=_object(
            model=_one_of("per_request", "per_minute", "per_gb", "subscription"),
            amount=NUMBER,
            currency=_matching(r"^[A-Z]{3}$", "a currency code, such as USD"),
        ),
    ),
    rate_limits=_object(
        **_all(INTEGER, "requests_per_minute", "requests_per_hour", "requests_per_day", "burst", "concurrent")
    ),
)
_COMPOSITION = _object(
    dependencies=_list(_object(required=SWITCH, **_all(TEXT, "tool_id", "version", "purpose"))),
    can_compose_with=_list(
        _object(pattern=_one_of("sequential", "parallel", "conditional"), tool_id=TEXT, description=TEXT)
    ),
    output_compatible_with=TEXTS,
)
_VERSIONING = _object(
    deprecated=SWITCH,
    breaking_changes=_list(_object(changes=TEXTS, **_all(TEXT, "version", "date", "migration_guide"))),
    compatibility=_object(**_all(TEXTS, "backward_compatible_with", "forward_compatible_with")),
    **_all(TEXT, "current_version", "deprecation_date", "end_of_life_date"),
)
_OBSERVABILITY = _object(
    metrics_exposed=TEXTS,
    logging=_object(
        level=_one_of("debug", "info", "warning", "error"), includes_pii=SWITCH, retention_days=INTEGER
    ),
    tracing=_object(enabled=SWITCH, system=TEXT, sample_rate=_between(0, 1)),
)

DEFINITION = _object(
    *("aitool_version", "manifest", "capabilities", "execution", "usage_guidance"),
    aitool_version=VERSION,
    manifest=_MANIFEST,
    capabilities=_CAPABILITIES,
    execution=_EXECUTION,
    usage_guidance=_GUIDANCE,
    error_handling=_list(_HANDLER),
    examples=_list(_EXAMPLE),
    testing=_TESTING,
    operations=_OPERATIONS,
    composition=_COMPOSITION,
    versioning=_VERSIONING,
    observability=_OBSERVABILITY,
)

# The format gives a registry no schema. This is what we rely on.
REGISTRY = _object(
    tools=_list(_object("aitool_file", **_all(TEXT, "id", "aitool_file", "status"))),
    categories=OBJECT,
    statistics=OBJECT,
)


class Departure(NamedTuple):
    """One way in which a value is not of its shape."""

    place: Place
    message: str
    is_optional: bool
    """Whether the value's key could be left out."""


def departures(
    value: Any, shape: Schema, place: Place = (), is_optional: bool = False
) -> Iterator[Departure]:
    """Every departure, in the order of the shape's keys."""
    try:
        check(value, {key: rule for key, rule in shape.items() if key not in _ABOUT_PARTS})
    except Mismatch as mismatch:
        advice = shape.get("advice")
        message = f"expected {advice}, got {value!r:.80}" if advice else mismatch.problem
        yield Departure(place, message, is_optional)
        return
    for key in shape.get("required", ()):
        if key not in value:
            yield Departure((*place, key), "this key is required", is_optional=False)
    for key, inner in shape.get("properties", {}).items():
        if key in value:
            yield from departures(value[key], inner, (*place, key), key not in shape["required"])
    for index, item in enumerate(value if "items" in shape else ()):
        yield from departures(item, shape["items"], (*place, index))
    if "by_type" in shape and (variant := shape["by_type"].get(str(value.get("type")))):
        yield from departures(value, variant, place)
