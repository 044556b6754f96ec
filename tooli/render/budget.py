"""Fits sections into a number of tokens and lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tooli.render.markdown import emit
from tooli.render.outline import Block, List, Paragraph, Priority, Section, Table
from tooli.runtime.tokens import estimate_skill_tokens

_CUT_MARK = Paragraph("(Shortened.)")
_SMALLEST_PART = 60
"""In tokens. A section that would get less is left out."""


@dataclass(frozen=True)
class Budget:
    """A size that a document may have."""

    tokens: int
    lines: int

    @classmethod
    def of(cls, text: str) -> "Budget":
        """What the text takes."""
        return cls(estimate_skill_tokens(text), text.count("\n"))

    def __sub__(self, other: "Budget") -> "Budget":
        return Budget(self.tokens - other.tokens, self.lines - other.lines)


@dataclass(frozen=True)
class Fit:
    """The sections that fit a budget, in their order, and those that had to be shortened or left out."""

    sections: list[Section]
    incomplete: list[Section]
    over_budget: bool

    @property
    def is_whole(self) -> bool:
        """Whether everything fitted."""
        return not (self.incomplete or self.over_budget)


def fit(sections: Sequence[Section], budget: Budget) -> Fit:
    """Keep what is essential, then whole sections by priority, and share the rest among the others."""
    room = _Room(budget.tokens, budget.lines)
    kept: dict[int, Section] = {}
    for position, section in sorted(enumerate(sections), key=lambda entry: entry[1].priority):
        if room.take(section, force=section.priority == Priority.ESSENTIAL):
            kept[position] = section
    over_budget = room.tokens < 0 or room.lines < 0

    waiting = [position for position in range(len(sections)) if position not in kept]
    for served, position in enumerate(sorted(waiting, key=lambda position: -sections[position].priority)):
        share = _Room(room.tokens // (len(waiting) - served), room.lines // (len(waiting) - served))
        if (
            share.tokens >= _SMALLEST_PART
            and share.take(_CUT_MARK)
            and (start := _cut(sections[position], share))
        ):
            kept[position] = replace(start, blocks=(*start.blocks, _CUT_MARK))
            room.take(kept[position], force=True)
    return Fit(
        [kept[position] for position in sorted(kept)], [sections[each] for each in waiting], over_budget
    )


def size(*blocks: Block) -> Budget:
    """What blocks take in a skill, with the blank line after them."""
    return Budget.of(emit(blocks, "agent", level=2) + "\n")


@dataclass
class _Room:
    tokens: int
    lines: int

    def take(self, block: Block, *, force: bool = False) -> bool:
        """Make room for a block, if there is enough."""
        needed = size(block)
        if not force and (needed.tokens > self.tokens or needed.lines > self.lines):
            return False
        self.tokens -= needed.tokens
        self.lines -= needed.lines
        return True


def _cut(section: Section, room: _Room) -> Section | None:
    """The start of a section, up to the first block, row or item that does not fit."""
    if not room.take(replace(section, blocks=(Paragraph("…"),))):
        return None
    blocks: list[Block] = []
    for block in section.blocks:
        if room.take(block):
            blocks.append(block)
            continue
        # Half a workflow is worse than none, so only the first subsection is ever cut.
        if isinstance(block, Section) and section.id != "composition-patterns":
            blocks += filter(None, [_cut(block, room)])
        elif isinstance(block, Table | List):
            blocks += filter(None, [_first_entries(block, room)])
        break
    return replace(section, blocks=tuple(blocks)) if blocks else None


def _first_entries(block: Table | List, room: _Room) -> Table | List | None:
    count = len(block.rows if isinstance(block, Table) else block.items)
    count = min(count, room.lines)
    while count := count * 3 // 4:
        start = (
            replace(block, rows=block.rows[:count])
            if isinstance(block, Table)
            else replace(block, items=block.items[:count])
        )
        if room.take(start):
            return start
    return None
