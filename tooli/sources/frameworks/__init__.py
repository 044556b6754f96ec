"""Reads the objects of Click, Typer and argparse apps. Nothing here imports Click or Typer on its own."""
