"""Linking and deduplicating tables."""
