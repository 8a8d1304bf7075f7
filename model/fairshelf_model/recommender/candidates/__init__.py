"""Finding the books that are worth ranking."""
