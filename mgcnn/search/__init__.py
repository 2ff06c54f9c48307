"""Searching, linking and deduplicating lists of texts."""

from mgcnn.search.index import Index

__all__ = ["Index"]
