"""Turns whatever the user points at into a ToolSpec."""
