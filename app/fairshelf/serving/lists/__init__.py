"""Builds lists of books: filters, ordering, pages, reasons and cursors."""
