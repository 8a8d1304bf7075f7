"""The view that a server answers from, and the follower that keeps it in step with the store."""
