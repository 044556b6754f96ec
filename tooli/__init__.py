"""Command-line tools from typed functions, with true docs for people and coding agents."""

__version__ = "0.1.0"
