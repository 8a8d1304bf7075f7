"""Background work: the worker, training and publishing."""
