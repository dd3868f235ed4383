"""Parsers from user-typed text to typed values, in English and Spanish."""
