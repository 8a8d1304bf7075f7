"""The in-memory catalogue and model, and the lists and ratings that are served from them."""
