"""Imports monitor exports into the live case."""
