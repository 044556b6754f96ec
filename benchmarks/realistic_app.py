"""Writes an app of any size whose commands look like real ones.

Each has three or four parameters, a sentence on when to use it, an example with its output, and an error.
"""

from itertools import count, islice

NOUNS = (
    "invoice",
    "customer",
    "order",
    "product",
    "shipment",
    "ticket",
    "report",
    "account",
    "project",
    "team",
)

HEADER = """
from pathlib import Path
from typing import Literal

from tooli import Annotated, Argument, Option, Tooli
from tooli.annotations import Destructive, Idempotent, ReadOnly

app = Tooli(
    name="back-office",
    description="Manage the records of a small business from the command line.",
    version="1.4.0",
    triggers=["invoices", "customer records", "order history"],
    anti_triggers=["payroll", "tax returns"],
    rules=["Amounts are in cents."],
)
"""

COMMANDS = (
    '''
@app.command(
    annotations=ReadOnly | Idempotent,
    task_group="{group}",
    when_to_use="The user wants to find {noun}s and does not know their ids",
    examples=[{{"args": ["acme", "--max-hits", "5"], "description": "Find the {noun}s of Acme",
               "expected_output": [{{"id": 17, "name": "Acme Ltd"}}]}}],
    error_codes={{"E3001": "No {noun} matches the query"}},
    recovery_playbooks={{"E3001": ["Try a shorter query"]}},
)
def search_{name}(
    query: Annotated[str, Argument(help="Words to look for in the name")],
    status: Annotated[Literal["open", "closed"], Option(help="Only those in this state")] = "open",
    max_hits: Annotated[int, Option(help="Most results to return", min=1, max=50)] = 10,
    archived: Annotated[bool, Option(help="Include archived records")] = False,
) -> list[dict]:
    """Search {noun}s by name and status."""
    return [{{"id": 17, "name": "Acme Ltd"}}]
''',
    '''
@app.command(
    annotations=ReadOnly,
    task_group="{group}",
    when_to_use="The user asks about one {noun}",
    examples=[{{"args": ["17"], "description": "Show {noun} 17",
               "expected_output": {{"id": 17, "open": True}}}}],
    error_codes={{"E3002": "There is no such {noun}"}},
)
def show_{name}(
    id: Annotated[int, Argument(help="Number of the {noun}")],
    history: Annotated[bool, Option(help="Add its past changes")] = False,
    locale: Annotated[str, Option(help="Language of the labels")] = "en",
) -> dict:
    """Show one {noun} with its details."""
    return {{"id": id, "open": True}}
''',
    '''
@app.command(
    task_group="{group}",
    when_to_use="The user wants to record a new {noun}",
    examples=[{{"args": ["Acme Ltd", "--owner", "sales"], "description": "Create one for the sales team",
               "expected_output": {{"id": 18}}}}],
    error_codes={{"E1101": "The name is taken"}},
    recovery_playbooks={{"E1101": ["Run `search-{command} <name> --json` to find it"]}},
)
def create_{name}(
    name: Annotated[str, Argument(help="Name to show in lists")],
    owner: Annotated[str, Option(help="Team that is responsible")] = "support",
    priority: Annotated[int, Option(help="How urgent it is", min=1, max=5)] = 3,
    note: Annotated[str, Option(help="Free text to attach")] = "",
) -> dict:
    """Create a new {noun}."""
    return {{"id": 18}}
''',
    '''
@app.command(
    annotations=Idempotent,
    task_group="{group}",
    when_to_use="The user needs {noun}s in a spreadsheet",
    examples=[{{"args": ["out.csv"], "description": "Write all of them", "expected_output": {{"rows": 42}}}}],
    error_codes={{"E3003": "The folder does not exist"}},
)
def export_{name}(
    output: Annotated[Path, Argument(help="File to write")],
    format: Annotated[Literal["csv", "xlsx"], Option(help="Kind of file")] = "csv",
    days: Annotated[int, Option(help="How far back to go", min=1)] = 30,
) -> dict:
    """Export recent {noun}s to a file."""
    return {{"rows": 42}}
''',
    '''
@app.command(
    annotations=Destructive,
    task_group="{group}",
    when_to_use="The user wants a {noun} gone for good",
    examples=[{{"args": ["17"], "description": "Delete {noun} 17", "expected_output": {{"deleted": 17}}}}],
    error_codes={{"E3004": "Other records still refer to it"}},
)
def delete_{name}(
    id: Annotated[int, Argument(help="Number of the {noun}")],
    cascade: Annotated[bool, Option(help="Also delete what refers to it")] = False,
    reason: Annotated[str, Option(help="Why, for the audit log")] = "",
) -> dict:
    """Delete one {noun} permanently."""
    return {{"deleted": id}}
''',
)


def app_source(command_count: int) -> str:
    """The source of a module whose `app` has that many commands, five to a task group."""
    names = (noun + (f"_{turn}" if turn > 1 else "") for turn in count(1) for noun in NOUNS)
    commands = (
        template.format(
            name=name,
            noun=name.partition("_")[0],
            command=name.replace("_", "-"),
            group=name.replace("_", " ").capitalize() + " records",
        )
        for name in names
        for template in COMMANDS
    )
    return HEADER + "".join(islice(commands, command_count)) + '\nif __name__ == "__main__":\n    app()\n'
