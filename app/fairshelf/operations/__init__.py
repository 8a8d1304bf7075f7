"""The operations that the API, the console and the commands share, each written once with its transaction."""
