"""Reads an aitool.json file, and reports what is wrong with it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tooli.errors import InputError
from tooli.formats.aitool import assertions, shape
from tooli.formats.aitool.keywords import Fault, without_faults
from tooli.formats.aitool.model import ENDPOINT_TYPES, Definition
from tooli.formats.located import Document, InvalidFileError, KeyPath, Problem, load_json
from tooli.runtime.check import Mismatch, check

# Nothing runs differently for a wrong value here, so a file that has one still loads.
_DESCRIPTIVE_SECTIONS = ("operations", "composition", "versioning", "observability")


def read(file: Path) -> Definition:
    """The tool in a file. Raises `InvalidFileError` with every error."""
    return from_document(load_json(file), file)


def from_document(document: Document, file: Path | None) -> Definition:
    """The tool that a document describes. Raises `InvalidFileError` with every error."""
    if errors := [each for each in _departures(document, strict=False) if each.severity == "error"]:
        raise InvalidFileError(errors)
    return Definition(document.data, file)


def problems(document: Document, *, strict: bool = False) -> list[Problem]:
    """Everything wrong with a file. With `strict`, the errors are what the published schema rejects."""
    found = [*document.warnings, *_departures(document, strict)]
    if all(each.severity == "warning" for each in found):
        doubts = _doubts(Definition(document.data))
        found += (document.problem(place, _sentence(message), "warning") for place, message in doubts)
    return sorted(found, key=lambda each: each.line)


def _departures(document: Document, strict: bool) -> Iterator[Problem]:
    for place, message in shape.departures(document.data, shape.DEFINITION):
        tolerated = not strict and _is_tolerated(document.data, place)
        yield document.problem(place, _sentence(message), "warning" if tolerated else "error")


def _is_tolerated(data: Any, place: shape.Place) -> bool:
    """Whether the format's README allows what its schema does not, or the value is only descriptive."""
    value = data
    for key in place:
        value = value[key] if isinstance(key, int) else value.get(key)
    match place:
        case ("aitool_version",):
            return value is None
        case ("manifest", "description"):
            return isinstance(value, str)
        case ("execution", "protocol"):
            return isinstance(value, str) and value.lower() not in ENDPOINT_TYPES
        case ("execution", "endpoint", "type"):
            return str(data["execution"].get("protocol")) not in ENDPOINT_TYPES
        case (section, *_, key) if section in _DESCRIPTIVE_SECTIONS:
            return isinstance(value, str | int | float) and key in shape.DESCRIPTIVE_VALUES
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
