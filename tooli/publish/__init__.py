"""Lays documents out as files: skill packages, discovery indexes and marked regions."""
