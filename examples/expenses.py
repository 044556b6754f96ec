"""CSV pipes: rows arrive checked against a dataclass, and one command's output feeds the next."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from tooli import StdinOr, Tooli
from tooli.annotations import Idempotent, ReadOnly

app = Tooli(
    "expenses",
    "Filter and add up a CSV file of expenses.",
    "1.0.0",
    triggers=["spending by category", "expense report"],
    anti_triggers=["converting currencies"],
)

FILES = {
    "spent.csv": "day,category,amount\n2026-01-30,food,12.50\n2026-02-02,rent,800\n2026-02-03,food,7.25\n"
}
BAD_ROW = {"E1005": "A row does not fit; the message names its line"}


@dataclass
class Expense:
    day: date
    category: str
    amount: Decimal


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="Only recent expenses matter.",
    pipe_input={"format": "csv"},
    pipe_output={"format": "csv"},
    examples=[
        {
            "args": ["2026-02-03", "spent.csv"],
            "files": FILES,
            "expected_output": [{"day": "2026-02-03", "category": "food", "amount": "7.25"}],
        }
    ],
    error_codes=BAD_ROW,
)
def since(day: date, expenses: StdinOr[Iterator[Expense]]) -> Iterator[Expense]:
    """Keep the expenses from a day on.

    Args:
        day: The first day to keep.
        expenses: The CSV file.
    """
    return (expense for expense in expenses if expense.day >= day)


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="You want to know where the money went.",
    pipe_input={"format": "csv"},
    examples=[{"args": ["spent.csv"], "files": FILES, "expected_output": {"food": "19.75", "rent": "800"}}],
    error_codes=BAD_ROW,
)
def total(expenses: StdinOr[Iterator[Expense]]) -> dict[str, Decimal]:
    """Add up each category.

    Args:
        expenses: The CSV file.
    """
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for expense in expenses:
        totals[expense.category] += expense.amount
    return totals


if __name__ == "__main__":
    app()
