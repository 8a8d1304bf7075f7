"""The library's own concepts and their rules. Nothing here knows of SQL, files or HTTP."""
