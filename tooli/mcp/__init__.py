"""Serves a tooli app over the Model Context Protocol."""
