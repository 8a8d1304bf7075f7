"""The live catalogue and model, and the answers made from them."""
