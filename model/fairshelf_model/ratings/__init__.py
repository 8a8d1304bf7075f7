"""Debiased book scores and reader bias."""
