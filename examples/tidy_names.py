"""Dry runs: `record_dry_action` adds to the plan and says whether to skip the work."""

import re
from pathlib import Path

from tooli import Annotated, Argument, Tooli, record_dry_action
from tooli.annotations import Destructive, Idempotent
from tooli.errors import StateError

app = Tooli(
    "tidy-names",
    "Give files names that need no quoting.",
    "1.0.0",
    triggers=["spaces in file names", "lower-case file names"],
    anti_triggers=["renaming folders"],
)

FILES = {"scans/Tax Return (2025).PDF": ""}


@app.command(
    annotations=Destructive | Idempotent,
    supports_dry_run=True,
    when_to_use="Downloaded or scanned files have awkward names.",
    examples=[
        {
            "args": ["scans"],
            "files": FILES,
            "run": True,
            "expected_output": {"Tax Return (2025).PDF": "tax-return-2025.pdf"},
        }
    ],
    error_codes={"E3001": "Two files would get the same name"},
    recovery_playbooks={"E3001": ["Rename one of the two by hand, then run it again"]},
)
def rename(
    folder: Annotated[Path, Argument(help="Folder whose files to rename", exists=True)],
) -> dict[str, str]:
    """Rename files to lower case, with hyphens between the words."""
    renames = {}
    taken = {path.name for path in folder.iterdir()}
    for path in sorted(folder.iterdir()):
        name = "-".join(re.findall(r"[\w.]+", path.stem.lower())) + path.suffix.lower()
        if path.is_file() and name not in (path.name, path.suffix.lower()):
            if name in taken:
                raise StateError(f"'{path.name}' would replace '{name}'. Nothing was renamed.", code="E3001")
            taken.add(name)
            renames[path.name] = name
    for old, new in renames.items():
        if not record_dry_action("rename", folder / old, {"to": new}):
            (folder / old).rename(folder / new)
    return renames


if __name__ == "__main__":
    app()
