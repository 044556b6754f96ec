"""A progress bar on stderr, for work that turns out to be long."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from tooli.runtime.terminal import escape_controls

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.3
_SECONDS_BETWEEN_FRAMES = 0.08


class ProgressBar:
    def __init__(self, *, color: bool) -> None:
        self._color = color
        self._next_frame = time.monotonic() + _QUIET_SECONDS
        self._display: Progress | None = None

    def update(self, done: float, total: float | None, message: str) -> None:
        now = time.monotonic()
        if now >= self._next_frame:
            self._next_frame = now + _SECONDS_BETWEEN_FRAMES
            display = self._display = self._display or self._start()
            description = escape_controls(message)
            display.update(display.task_ids[0], completed=done, total=total, description=description)

    def close(self) -> None:
        if self._display:
            self._display.stop()

    def _start(self) -> Progress:
        from rich import progress
        from rich.console import Console

        display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True, no_color=not self._color),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        display.add_task("", total=None)
        display.start()
        return display
