"""Cuts a result down to one page and to the wanted fields."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from tooli.errors import InputError, did_you_mean
from tooli.runtime.check import item_schema
from tooli.runtime.command import Command
from tooli.runtime.jsonable import to_json
from tooli.runtime.output import json_line
from tooli.runtime.tokens import estimate_skill_tokens


def shape(result: Any, command: Command, controls: Mapping[str, Any], meta: dict[str, Any]) -> Any:
    """The part of `result` that the controls ask for. Rows stay lazy; `meta` is final once they end."""
    names = [name.strip() for name in controls.get("fields", "").split(",") if name.strip()]
    selection = _Selection(names, command) if names else None
    if isinstance(result, set | frozenset):
        result = to_json(result)
    if not isinstance(result, list | tuple | Iterator):
        return next(iter(list(selection.apply([result])))) if selection and result is not None else result
    rows: Iterator[Any] = iter(result)
    start = _offset(controls.get("cursor") or "0")
    rows = islice(rows, start, None) if start else rows
    rows = selection.apply(rows) if selection else rows
    if not command.takes_cursor:
        return rows
    return _page(rows, result, start, controls.get("limit"), command.options.get("max_tokens"), meta)


def _offset(cursor: str) -> int:
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        fix = "Pass meta.next_cursor of the previous page, unchanged."
        raise InputError(f"'{cursor}' is not a cursor of this command.", "E1003", fix, field="cursor")
    return int(cursor)


def _page(
    rows: Iterator[Any], source: Any, start: int, limit: int | None, budget: int | None, meta: dict[str, Any]
) -> Iterator[Any]:
    """Reads one row past the page, to learn whether there is another page, and then closes the source."""
    meta["next_cursor"] = None
    spent = 0
    for count, row in enumerate(rows):
        if budget:
            row = to_json(row)
            spent += estimate_skill_tokens(json_line([row])) + 1
        # A first row is given whatever its size, or the cursor would never move.
        if count == limit or (budget and count and spent > budget):
            meta.update(truncated=True, next_cursor=str(start + count))
            break
        yield row
    if close := getattr(source, "close", None):
        close()


class _Selection:
    """The fields named by `--fields`."""

    def __init__(self, names: list[str], command: Command) -> None:
        self.names = names
        self.command = command

    def apply(self, rows: Iterable[Any]) -> Iterator[Any]:
        declared = self._declared()
        if declared:
            self._require(declared)
        seen: dict[str, None] = {}
        for row in map(to_json, rows):
            if not isinstance(row, dict):
                raise InputError("This result has no fields.", "E1003", "Leave out --fields.", field="fields")
            seen.update(dict.fromkeys(row))
            yield {name: row[name] for name in self.names if name in row}
        if seen and not declared:
            self._require(seen)

    def _declared(self) -> Mapping[str, Any]:
        """Every field that a row can have, if its type tells."""
        row = item_schema(self.command.output_schema or {})
        return {} if row.get("additionalProperties") else row.get("properties", {})

    def _require(self, known: Mapping[str, Any]) -> None:
        for name in self.names:
            if name not in known:
                message = f"The result has no field '{name}'.{did_you_mean(name, known)}"
                raise InputError(message, "E1003", f"Choose from: {', '.join(known)}.", field="fields")
