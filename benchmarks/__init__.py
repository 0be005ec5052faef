"""Comparisons with other tools, on quality and on speed."""
