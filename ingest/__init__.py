"""Input handling: parses forms, tables, monitor exports and case files, and computes features."""
