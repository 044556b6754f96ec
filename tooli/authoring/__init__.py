"""Helps an author start a tool, move one here from Typer, and complete its metadata."""
