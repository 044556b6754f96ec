"""Async: an `async def` generator checks many URLs at once, and yields each answer as it arrives."""

import asyncio
from collections.abc import AsyncIterator
from typing import TypedDict
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from tooli import Annotated, Argument, Option, Tooli
from tooli.annotations import OpenWorld, ReadOnly
from tooli.errors import InputError

app = Tooli(
    "linkcheck",
    "Find out whether URLs answer.",
    "1.0.0",
    triggers=["broken links", "is the site up"],
    anti_triggers=["downloading pages"],
)


class Answer(TypedDict):
    url: str
    status: int | None
    reason: str


def ask(url: str, patience: float) -> Answer:
    try:
        with urlopen(Request(url, method="HEAD"), timeout=patience) as response:
            return Answer(url=url, status=response.status, reason=response.reason)
    except HTTPError as error:
        return Answer(url=url, status=error.code, reason=error.reason)
    except OSError as error:
        return Answer(url=url, status=None, reason=str(error))


@app.command(
    annotations=ReadOnly | OpenWorld,
    when_to_use="You are about to publish or rely on some links.",
    examples=[
        {"args": ["http://localhost:8000/"], "description": "Check one link", "run": False},
        {"args": ["localhost"], "description": "A URL needs its scheme", "expected_error": "E1010"},
    ],
    output_example=[{"url": "http://localhost:8000/", "status": 200, "reason": "OK"}],
    error_codes={"E1010": "A URL does not start with http:// or https://"},
)
async def check(
    urls: Annotated[list[str], Argument(help="The links")],
    patience: Annotated[float, Option(help="Seconds to wait for each", min=0.1)] = 10,
) -> AsyncIterator[Answer]:
    """Ask each URL for its headers, fastest answer first."""
    for url in urls:
        if not url.startswith(("http://", "https://")):
            raise InputError(f"'{url}' is not a web address.", code="E1010", field="urls")
    for answer in asyncio.as_completed([asyncio.to_thread(ask, url, patience) for url in urls]):
        yield await answer


if __name__ == "__main__":
    app()
