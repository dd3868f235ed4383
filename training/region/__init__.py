"""Builds region files from OpenStreetMap extracts. Needs the `region` extra."""
