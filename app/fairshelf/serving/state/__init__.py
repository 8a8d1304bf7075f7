"""What a server answers from, and how it follows the store."""
