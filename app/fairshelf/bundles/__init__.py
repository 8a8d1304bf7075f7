"""Where trained models are kept: on disk, or on S3."""
