"""Runs clictl specs. Importing these modules needs no extra; making a call does."""
