"""Tables, with every cell in its own column."""

import re

from tooli_mkdocs.twins import syntax
from tooli_mkdocs.twins.inline import InlineWriter
from tooli_mkdocs.twins.tree import Node

_RULES = {"left": ":---", "center": ":---:", "right": "---:"}
_ALIGNMENT = re.compile(r"text-align:\s*(\w+)")
_MAX_SPAN = 1000
"""The widest cell that browsers lay out."""


def table(node: Node, inline: InlineWriter) -> str:
    """A pipe table. A merged cell keeps its first place, and the places it covered are empty."""
    rows = [
        [cell for cell in row.iter() if cell.tag in ("th", "td")]
        for group in node.iter()
        for row in group.iter()
        if row.tag == "tr"
    ]
    has_merged_cells = node.css_first("[colspan], [rowspan]") is not None
    grid = _lay_out(rows) if has_merged_cells else [dict(enumerate(row)) for row in rows]
    width = max((max(row) + 1 for row in grid if row), default=0)
    if not width:
        return ""
    if not all(cell.tag == "th" for cell in grid[0].values()):
        grid.insert(0, {})

    header, *body = (
        [_cell(row[column], inline) if column in row else "" for column in range(width)] for row in grid
    )
    rules = [_rule(grid[0].get(column)) for column in range(width)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rules, *body))


def _lay_out(rows: list[list[Node]]) -> list[dict[int, Node]]:
    """Each row's cells by column."""
    grid = []
    covered_until: dict[int, int] = {}
    for number, row in enumerate(rows):
        placed, column = {}, 0
        for cell in row:
            while covered_until.get(column, 0) > number:
                column += 1
            placed[column] = cell
            for covered in range(column, column + _span(cell, "colspan")):
                covered_until[covered] = number + _span(cell, "rowspan")
        grid.append(placed)
    return grid


def _span(cell: Node, attribute: str) -> int:
    value = cell.attrs.sget(attribute)
    return max(1, min(int(value), _MAX_SPAN)) if value.isdecimal() else 1


def _cell(cell: Node, inline: InlineWriter) -> str:
    return "<br>".join(syntax.lines(inline.content(cell))).replace("|", r"\|")


def _rule(cell: Node | None) -> str:
    if cell is None:
        return "---"
    style = _ALIGNMENT.search(cell.attrs.sget("style"))
    return _RULES.get(style[1] if style else cell.attrs.sget("align"), "---")
