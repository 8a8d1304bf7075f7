"""Bundles: trained models stored on disk."""
