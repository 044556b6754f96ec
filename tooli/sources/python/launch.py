"""Starts an app that has no installed script, as its script would."""

import inspect
import json
import re
import runpy
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tooli.sources.address import Address
from tooli.sources.frameworks.kinds import kind_of
from tooli.sources.python.importing import attribute_of, import_module
from tooli.sources.tool import Launcher

BOOT = Path(__file__).with_name("boot.py")
NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}

_WORDS_PARAMETER = re.compile(r"\w*(argv|args|arguments)")


def launcher(address: Address, program: str) -> Launcher:
    """Calls the address's attribute, or runs its module as `__main__` if it has none."""
    argv = (address.python, str(BOOT), __name__, json.dumps(asdict(address)), program)
    return Launcher(argv, NO_BYTECODE)


def call_main(function: Callable[..., Any]) -> Any:
    """Call a `main` on `sys.argv`, which it gets as well if it requires a parameter for it."""
    required = [
        each.name
        for each in inspect.signature(function).parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    takes_words = len(required) == 1 and _WORDS_PARAMETER.fullmatch(required[0])
    result = function(sys.argv[1:]) if takes_words else function()
    if inspect.iscoroutine(result):
        import asyncio

        return asyncio.run(result)
    return result


def main() -> None:
    address = Address(**json.loads(sys.argv[1]))
    del sys.argv[:2]
    if address.attribute is None:
        run_as_main(address)
        return
    start: Any = attribute_of(import_module(address), address.attribute)
    result = start() if kind_of(start) else call_main(start)
    sys.exit(result() if kind_of(result) else result)


def run_as_main(address: Address) -> None:
    """Run the module as `python file.py` or `python -m module` does."""
    sys.path[:0] = address.roots
    if address.file and "." not in address.module:
        runpy.run_path(address.file, run_name="__main__")
    else:
        runpy.run_module(address.module, run_name="__main__", alter_sys=True)
