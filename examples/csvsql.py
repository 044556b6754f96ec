"""Limits: `timeout` stops a runaway query, and `max_tokens` keeps a huge answer out of an agent's context."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from tooli import StdinOr, Tooli
from tooli.annotations import Idempotent, ReadOnly
from tooli.errors import InputError

app = Tooli(
    "csvsql",
    "Query a CSV file with SQL.",
    "1.0.0",
    triggers=["SQL on a CSV file", "group and count rows"],
    anti_triggers=["real databases", "changing the file"],
    rules=["The table is called `data`."],
)


@app.command(
    annotations=ReadOnly | Idempotent,
    when_to_use="A question about a table needs grouping, sorting or filtering.",
    pipe_input={"format": "csv"},
    timeout=30,
    max_tokens=4000,
    examples=[
        {
            "args": ["select city, sum(sold) as sold from data group by city", "sales.csv"],
            "files": {"sales.csv": "city,sold\nOslo,3\nLima,4\nOslo,5\n"},
            "expected_output": [{"city": "Lima", "sold": 4}, {"city": "Oslo", "sold": 8}],
        }
    ],
    error_codes={"E1010": "SQLite refused the query"},
    recovery_playbooks={"E1010": ["See the columns with `query 'select * from data limit 1' <rows>`"]},
)
def query(sql: str, rows: StdinOr[list[dict[str, str]]]) -> Iterator[dict[str, Any]]:
    """Run one SELECT statement.

    Args:
        sql: The statement.
        rows: The CSV file.
    """
    names = ['"' + name.replace('"', '""') + '"' for name in rows[0]] if rows else ["empty"]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"create table data ({', '.join(f'{name} numeric' for name in names)})")
        values = ([*row.values()] for row in rows)
        database.executemany(f"insert into data values ({', '.join('?' * len(names))})", values)
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # No statement can reach a file.
        try:
            cursor = database.execute(sql)
            for row in cursor:
                yield {column[0]: value for column, value in zip(cursor.description, row, strict=True)}
        except sqlite3.Error as error:
            raise InputError(f"The query failed: {error}.", code="E1010", field="sql") from None


if __name__ == "__main__":
    app()
