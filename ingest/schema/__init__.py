"""The field and signal definitions, their numeric encoding and their consistency rules."""
