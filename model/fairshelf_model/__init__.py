"""The recommender and the rating model. Both take arrays and return arrays."""
