"""Snapshots: the example has no `expected_output`, because `--update-snapshots` recorded the real one."""

import ast
import sys
from collections.abc import Iterator
from typing import Literal, TypedDict

from tooli import Annotated, Argument, StdinOr, Tooli
from tooli.annotations import Idempotent, ReadOnly
from tooli.errors import InputError

app = Tooli(
    "pyimports",
    "List what a Python file imports, without running it.",
    "1.0.0",
    triggers=["dependencies of a script", "third-party imports"],
    anti_triggers=["installing packages", "imports made at run time"],
)


class Import(TypedDict):
    module: str
    line: int
    origin: Literal["standard", "relative", "other"]


@app.command(
    "list",
    annotations=ReadOnly | Idempotent,
    when_to_use="You must know what a script needs before you run it.",
    examples=[{"args": ["job.py"], "files": {"job.py": "import json\nfrom yaml import safe_load\n"}}],
    error_codes={"E1010": "The file is not valid Python"},
)
def list_imports(source: Annotated[StdinOr[bytes], Argument(help="The Python file")]) -> Iterator[Import]:
    """List the imported modules."""
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise InputError(f"Line {error.lineno}: {error.msg}.", code="E1010", field="source") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            yield Import(module="." * node.level + (node.module or ""), line=node.lineno, origin="relative")
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for module in [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]:
                is_standard = module.partition(".")[0] in sys.stdlib_module_names
                yield Import(module=module, line=node.lineno, origin="standard" if is_standard else "other")


if __name__ == "__main__":
    app()
