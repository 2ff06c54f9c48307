"""Searching lists of texts."""
