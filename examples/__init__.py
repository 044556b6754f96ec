"""Small tools that really work, each written with tooli."""
