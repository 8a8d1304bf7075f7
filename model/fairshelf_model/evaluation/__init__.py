"""Splits, metrics and baselines."""
