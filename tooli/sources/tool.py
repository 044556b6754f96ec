"""What goes into loading a tool, and what comes out."""

from dataclasses import dataclass, field
from pathlib import Path

from tooli.spec.model import ToolSpec


@dataclass(frozen=True)
class Target:
    """What the user pointed at."""

    reference: str
    """`module:attribute`, `file.py[:attribute]`, an installed script's name, or a file or folder."""
    name: str | None = None
    """The program's name, where the app does not know it."""
    overlay: Path | None = None
    folder: Path = Path()
    """What a relative `reference` starts from."""
    import_roots: tuple[Path, ...] = ()
    python: str | None = None
    """The interpreter of the environment that the app lives in, if not ours."""


@dataclass(frozen=True)
class Launcher:
    """How to start the program from any folder. `argv` stands in for the spec's `program`."""

    argv: tuple[str, ...]
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Tool:
    """A finished spec, whose command lines its own parser has accepted, with the facts of this machine."""

    spec: ToolSpec
    launcher: Launcher | None = None
    """Absent for a saved manifest."""
    app_file: Path | None = None
    """The file that defines the app."""
    snapshot_file: Path | None = None
    """Where its recorded outputs are, or would be, kept."""
    files: tuple[Path, ...] = ()
    """Every project file that was read, so that a change to one can trigger a rebuild."""
