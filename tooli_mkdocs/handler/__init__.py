"""The mkdocstrings handler, which shows a tool or a part of it in the author's own pages."""
