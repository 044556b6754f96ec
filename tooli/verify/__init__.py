"""Checks a tool against its own documentation."""
