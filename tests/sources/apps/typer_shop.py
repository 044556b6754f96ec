"""A Typer app with one of everything. Whatever must never run calls `never`."""

import enum
import os
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(name="shop", help="Run a [bold]shop[/bold], from pkg[extra].", rich_markup_mode="rich")
stock = typer.Typer(help="Count the stock.")
app.add_typer(stock, name="stock")


def never(value: str):
    os._exit(99)


class Order(enum.Enum):
    BY_NAME = "name"
    BY_PRICE = "price"


@app.callback()
def options(store: Annotated[str, typer.Option(envvar="SHOP_STORE")] = "main"):
    pass


@app.command("list", rich_help_panel="Reading", epilog="Example: shop --store north list --limit 3")
def list_items(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=50, help="At most this many.")] = 10,
    sort: Order = Order.BY_NAME,
    tag: Annotated[list[str] | None, typer.Option()] = None,
    near: tuple[float, int] = (None, None),
    cache: bool = True,
    verbose: Annotated[int, typer.Option("-v", count=True)] = 0,
    since: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"])] = None,
    secret_debug: Annotated[bool, typer.Option(hidden=True)] = False,
):
    """List the items."""
    print(f"{limit} items")


@app.command(rich_help_panel="Writing", deprecated=True)
def add(
    names: Annotated[list[str], typer.Argument(help="What to add.")],
    price: Annotated[float, typer.Option()],
    password: Annotated[str, typer.Option(prompt=True, hide_input=True)],
    source: Annotated[Path, typer.Option(exists=True, dir_okay=False)] = Path("in.csv"),
    checked: Annotated[str, typer.Option(callback=never)] = "",
    trap: Annotated[str, typer.Option(parser=never)] = "",
):
    """Add items.

    $ shop add tea --price 2.5 --source absent.csv --checked x --trap y
    """


@app.command(hidden=True)
def backdoor():
    pass


@stock.command()
def count(shelf: str):
    """Count one shelf."""
