"""Showing progress: as lines, as bars in a terminal, or as a view in a notebook."""
