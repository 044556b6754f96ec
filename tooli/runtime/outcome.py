"""How a call ended."""

from __future__ import annotations

from typing import Any

from tooli.errors import ToolError


class Fields(dict[str, Any]):
    """A JSON object whose keys can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Outcome:
    """The end of a call, as JSON values with secrets masked.

    Attributes:
        result: What the command returned. In a dry run, the plan if it recorded one.
        error: The envelope's `error` object, or `None`.
        meta: The envelope's `meta` object.
        printed: What the command printed, unless that became the result.
        exit_code: What the process would exit with.
        returned: The command's own return value, unconverted and unmasked.
        raised: The exception behind `error`, or the `SystemExit` that ended the command. Unmasked.
    """

    def __init__(self, meta: dict[str, Any], failure: ToolError | None = None) -> None:
        self.result: Any = None
        self.error: Fields | None = None
        self.meta = Fields(meta)
        self.printed = ""
        self.exit_code = 0
        self.returned: Any = None
        self.raised: BaseException | None = None
        self.streamed = False
        if failure:
            self.fail(failure)

    def fail(self, failure: ToolError) -> None:
        self.result = None
        self.error = Fields(failure.to_dict())
        self.exit_code = failure.exit_code
        self.raised = self.raised or failure

    @property
    def ok(self) -> bool:
        return self.error is None

    def envelope(self) -> dict[str, Any]:
        """What `--json` prints."""
        body = {"result": self.result} if self.ok else {"error": self.error}
        return {"ok": self.ok, **body, "meta": self.meta}

    def __repr__(self) -> str:
        return f"Outcome({self.envelope()!r})"
