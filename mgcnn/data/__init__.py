"""Pairs, their labels, splits and audits."""
