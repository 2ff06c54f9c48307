"""Grids of fits, and tables that compare them."""
