"""`python -m tooli`."""

from tooli.cli.app import app

app()
