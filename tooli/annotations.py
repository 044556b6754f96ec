"""What a command does to the world. Combine them with `|`, as in `ReadOnly | Idempotent`."""

from __future__ import annotations

__all__ = ["Behavior", "Destructive", "Idempotent", "OpenWorld", "ReadOnly"]


class Behavior(frozenset[str]):
    """A set of behaviour traits."""

    def __or__(self, other: Behavior) -> Behavior:  # type: ignore[override]
        return Behavior(self.union(other))


ReadOnly = Behavior({"read_only"})
"""Changes nothing, so validation may run its examples and `--dry-run` runs it as usual."""

Idempotent = Behavior({"idempotent"})
"""A second identical call has no further effect."""

Destructive = Behavior({"destructive"})
"""May delete or overwrite. Asks on a terminal, and needs `--yes` elsewhere."""

OpenWorld = Behavior({"open_world"})
"""Talks to something outside this machine."""
