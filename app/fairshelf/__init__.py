"""The Fairshelf service."""
