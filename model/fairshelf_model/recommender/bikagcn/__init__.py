"""The BIKAGCN network, its training, and the embeddings that it exports."""
