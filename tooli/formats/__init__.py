"""Reads and writes the clictl and aitool.json file formats."""
