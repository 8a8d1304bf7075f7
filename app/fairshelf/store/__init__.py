"""The database's tables and queries. All of the service's SQL is in this package."""
