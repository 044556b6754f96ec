"""aitool.json: one file that describes one tool. Nothing here imports, runs or fetches what a file names."""
