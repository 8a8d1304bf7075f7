"""The ranker, its features and its training."""
