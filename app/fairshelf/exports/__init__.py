"""Exports the store's data and the model's results to files."""
