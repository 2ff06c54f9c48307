"""Bytes to lines, rows and documents, and rows back out."""
