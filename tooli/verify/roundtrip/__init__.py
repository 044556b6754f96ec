"""`eval skill-roundtrip`: whether a model that has only the skill writes the right command."""
