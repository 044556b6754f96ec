"""Overlays: YAML files that say about an app what its code does not."""
