"""Scores answers against the truth."""
