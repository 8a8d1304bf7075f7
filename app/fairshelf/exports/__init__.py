"""Writing the store, and what the model says, to files."""
