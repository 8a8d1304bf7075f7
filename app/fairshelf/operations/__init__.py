"""What a user can do, each written once with its transaction."""
