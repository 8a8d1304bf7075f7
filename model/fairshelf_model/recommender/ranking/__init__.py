"""Scoring the candidates: their features, the ranker and its training."""
