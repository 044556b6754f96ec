"""Progress: `ctx.track` draws a bar on a terminal, notifies an MCP client, and is silent in a pipe."""

import hashlib
from pathlib import Path

from tooli import Annotated, Argument, Context, Tooli
from tooli.annotations import Idempotent, ReadOnly

app = Tooli(
    "fingerprint",
    "Tell whether two folders hold the same files.",
    "1.0.0",
    triggers=["checksum of a folder", "verify a backup"],
    anti_triggers=["showing what differs"],
)


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="You copied a folder, and want proof that all of it arrived.",
    examples=[
        {
            "args": ["photos"],
            "files": {"photos/a.txt": "a"},
            "expected_output": "0ad5cf3c20406b57c00c9202e23b11ed",
        }
    ],
    error_codes={"E1003": "The folder does not exist"},
)
def folder(
    ctx: Context, path: Annotated[Path, Argument(help="The folder", exists=True, file_okay=False)]
) -> str:
    """Compute one checksum of every file's name and content."""
    files = sorted(file for file in path.rglob("*") if file.is_file())
    whole = hashlib.sha256()
    for file in ctx.track(files, "Reading"):
        with file.open("rb") as content:
            whole.update(
                bytes(file.relative_to(path)) + b"\0" + hashlib.file_digest(content, "sha256").digest()
            )
    return whole.hexdigest()[:32]


if __name__ == "__main__":
    app()
