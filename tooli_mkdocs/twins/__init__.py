"""Turns a page's final HTML, where includes and cross-references are resolved, back into Markdown."""
