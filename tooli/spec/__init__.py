"""The data that describes a tool, and what can be worked out from it."""
