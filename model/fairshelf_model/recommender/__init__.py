"""BIKAGCN embeddings, path evidence and the ranker that joins them."""
