"""The web console for operators, with a module for each page."""
