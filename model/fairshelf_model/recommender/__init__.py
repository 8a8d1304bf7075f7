"""The recommender: BIKAGCN embeddings, candidate sources, and the ranker that scores the candidates."""
