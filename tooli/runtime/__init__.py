"""Runs an app. Importing this package loads only light parts of the standard library."""
