"""Converts a Typer program to tooli, and reports what is left for a person."""
