"""Reading users' files into the store."""
