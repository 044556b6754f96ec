"""Reads an aitool.json file, and reports what is wrong with it."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tooli.errors import InputError
from tooli.formats.aitool import assertions, shape
from tooli.formats.aitool.keywords import Fault, without_faults
from tooli.formats.aitool.model import ENDPOINT_TYPES, Definition, Section
from tooli.formats.located import Document, InvalidFileError, KeyPath, Problem, load_json
from tooli.runtime.check import Mismatch, check

MAX_PROBLEMS = 1000

# Nothing runs differently for a wrong value here, so it is left out and the file still loads.
_DESCRIPTIVE_SECTIONS = ("operations", "composition", "versioning", "observability")


def read(file: Path) -> Definition:
    """The tool in a file. Raises `InvalidFileError` with every error."""
    return from_document(load_json(file), file)


def from_document(document: Document, file: Path | None) -> Definition:
    """The tool that a document describes. Raises `InvalidFileError` with every error."""
    data, found = _examine(document)
    if data is None:
        raise InvalidFileError(each for each in found if each.severity == "error")
    return Definition(data, file)


def problems(document: Document, *, strict: bool = False) -> list[Problem]:
    """Everything wrong with a file. With `strict`, the errors are what the published schema rejects."""
    data, found = _examine(document)
    if strict:
        found = [replace(each, severity="error") for each in found]
    for place, message in _doubts(Definition(data)) if data else ():
        found.append(document.problem(place, _sentence(message), "warning"))
    return sorted([*document.warnings, *found], key=lambda each: each.line)


def _examine(document: Document) -> tuple[Section | None, list[Problem]]:
    """The data without the values that must be ignored, or None if it has errors; and each departure."""
    data = document.data
    found: list[Problem] = []
    ignored: list[shape.Place] = []
    for place, message, is_optional in shape.departures(data, shape.DEFINITION):
        if len(found) == MAX_PROBLEMS:
            found.append(document.problem(place, f"Stopped after {MAX_PROBLEMS:,} problems."))
            break
        value = _value_at(data, place)
        is_descriptive = bool(place) and place[0] in _DESCRIPTIVE_SECTIONS
        if is_descriptive or (is_optional and value is None):
            ignored.append(place)
        is_tolerated = ignored[-1:] == [place] or _is_allowed(data, place, value)
        found.append(document.problem(place, _sentence(message), "warning" if is_tolerated else "error"))
    if any(each.severity == "error" for each in found):
        return None, found
    data = copy.deepcopy(data) if ignored else data
    for place in reversed(ignored):  # From the end, so that the indexes of a list stay right.
        del _value_at(data, place[:-1])[place[-1]]
    return data, found


def _value_at(data: Any, place: shape.Place) -> Any:
    for key in place:
        data = data[key] if isinstance(key, int) else data.get(key)
    return data


def _is_allowed(data: Any, place: shape.Place, value: Any) -> bool:
    """Whether a value that the schema rejects is harmless, or is allowed by the format's README."""
    match place:
        case ("aitool_version",):
            return value is None
        case ("manifest", "description"):
            return isinstance(value, str)
        case ("execution", "protocol"):
            return isinstance(value, str) and value.lower() not in ENDPOINT_TYPES
        case ("execution", "endpoint", "type"):
            return str(data["execution"].get("protocol")) not in ENDPOINT_TYPES
    return False


def _doubts(definition: Definition) -> Iterator[Fault]:
    """What the schema lets through, though it will not work as the author meant."""
    if reason := definition.why_not_runnable:
        yield ("execution", "protocol"), f"{reason}, so the tool is documented but cannot be run"
    faults: list[Fault] = []
    without_faults(definition.input_schema, faults, ("execution", "parameters"))
    without_faults(definition.output_schema, faults, ("execution", "returns", "success_schema"))
    yield from faults
    yield from _doubtful_parameters(definition)
    for index, handler in enumerate(definition.handlers):
        if handler["recovery"]["strategy"] == "alternate_tool" and "fallback_tool" not in handler["recovery"]:
            yield ("error_handling", index, "recovery"), "alternate_tool needs a fallback_tool"
    for index, example in enumerate(definition.data.get("examples", ())):
        if misfit := definition.misfit(example["input"]):
            yield ("examples", index, "input"), f"{misfit}. The documents leave this example out"
    for index, test in enumerate(definition.section("testing").get("contract_tests", ())):
        for number, text in enumerate(test.get("assertions", ())):
            try:
                assertions.parse(text)
            except InputError as error:
                yield ("testing", "contract_tests", index, "assertions", number), error.message


def _doubtful_parameters(definition: Definition) -> Iterator[Fault]:
    placed = {each.name for each in definition.placeholders}
    for name, schema in definition.parameters.items():
        place: KeyPath = ("execution", "parameters", "properties", name)
        if definition.endpoint.get("type") == "cli" and name not in placed:
            yield place, f"no entry of args holds {{{name}}}, so the program gets it as JSON on stdin"
        try:
            if schema.get("default") is not None:
                check(schema["default"], schema)
        except Mismatch as mismatch:
            yield (*place, "default"), str(mismatch)


def _sentence(message: str) -> str:
    return message[:1].upper() + message[1:] + ("" if message.endswith((".", "?")) else ".")
