"""The Fairshelf models: arrays in, arrays out."""
