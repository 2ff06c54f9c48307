"""Phrase encoders."""
