"""Bundles built from published coefficients. Nothing is fitted."""
