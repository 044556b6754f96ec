"""The `tooli` command, and the commands built into every app."""
