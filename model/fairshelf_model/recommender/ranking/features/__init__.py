"""The ranker's inputs. Each is declared once, by name, beside the code that computes it."""
