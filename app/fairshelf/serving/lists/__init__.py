"""Making a list: filters, order, pages, reasons and cursors."""
