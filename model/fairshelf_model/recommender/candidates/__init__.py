"""Candidate retrieval, which fills the shortlist that the ranker scores."""
