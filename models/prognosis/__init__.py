"""Prognosis results, ordinal outcome scales and motor scores."""
