"""The MkDocs plugin and the mkdocstrings handler."""
