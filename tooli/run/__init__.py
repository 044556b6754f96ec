"""Runs the tools that clictl and aitool.json files describe."""
