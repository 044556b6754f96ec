"""Runs the tools that aitool.json files describe."""
