"""Classifiers from the early grades of the 20 key muscles to each muscle's later grade."""
