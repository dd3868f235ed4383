"""Classifiers of an ordered outcome: regressions, dense networks and token networks."""
