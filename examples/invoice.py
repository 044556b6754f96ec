"""Models as parameters: a JSON word becomes a checked pydantic model, and the docs show its shape."""

from decimal import ROUND_HALF_UP, Decimal

from pydantic import BaseModel, Field

from tooli import Annotated, Argument, Option, Tooli
from tooli.annotations import Idempotent, ReadOnly

app = Tooli(
    "invoice",
    "Work out an invoice's totals to the cent.",
    "1.0.0",
    triggers=["invoice total", "add VAT"],
    anti_triggers=["tax advice"],
)


class Line(BaseModel):
    price: Decimal = Field(ge=0)
    quantity: int = Field(default=1, ge=1)


class Totals(BaseModel):
    net: Decimal
    tax: Decimal
    gross: Decimal


def in_cents(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="Amounts must add up exactly, which floating point does not promise.",
    examples=[
        {
            "args": ['{"price": "19.99", "quantity": 3}', '{"price": "5"}', "--tax", "20"],
            "expected_output": {"net": "64.97", "tax": "12.99", "gross": "77.96"},
        }
    ],
    error_codes={"E1003": "A line is not a JSON object with a price"},
)
def total(
    lines: Annotated[list[Line], Argument(help="One JSON object for each line")],
    tax: Annotated[Decimal, Option(help="Tax in per cent", min=0, max=100)] = Decimal(0),
) -> Totals:
    """Add up the lines, and add the tax."""
    net = in_cents(sum((line.price * line.quantity for line in lines), Decimal()))
    due = in_cents(net * tax / 100)
    return Totals(net=net, tax=due, gross=net + due)


if __name__ == "__main__":
    app()
