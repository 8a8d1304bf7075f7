"""Importing loans, reads and ratings."""
