"""The books in memory, with search, series and duplicates."""
