"""Prognosis of an ordered outcome, following Bhattacharyay et al., PLOS ONE 2022."""
