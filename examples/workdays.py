"""Rich types and a default command: dates, enums and sets arrive built, and `count` need not be typed."""

from datetime import date, timedelta
from enum import Enum

from tooli import Tooli
from tooli.annotations import Idempotent, ReadOnly
from tooli.errors import InputError

Day = Enum("Day", {name: name for name in ("mon", "tue", "wed", "thu", "fri", "sat", "sun")})

app = Tooli(
    "workdays",
    "Count the working days between two dates.",
    "1.0.0",
    triggers=["business days", "days of leave"],
    anti_triggers=["looking up public holidays"],
)


@app.command(
    default=True,
    annotations=ReadOnly | Idempotent,
    when_to_use="A deadline or a leave request is counted in working days.",
    examples=[{"args": ["2026-12-21", "2026-12-31", "--holiday", "2026-12-25"], "expected_output": 8}],
    error_codes={"E1010": "The last day is before the first"},
)
def count(
    first: date,
    last: date,
    holiday: frozenset[date] = frozenset(),
    weekend: frozenset[Day] = frozenset({Day.sat, Day.sun}),
) -> int:
    """Count the working days, both ends included.

    Args:
        first: The first day.
        last: The last day.
        holiday: A date that is not worked.
        weekend: A day of the week that is not worked.
    """
    if last < first:
        raise InputError(f"{last} is before {first}.", code="E1010", suggestion="Swap them.", field="last")
    free = {list(Day).index(day) for day in weekend}
    days = (first + timedelta(offset) for offset in range((last - first).days + 1))
    return sum(day.weekday() not in free and day not in holiday for day in days)


if __name__ == "__main__":
    app()
