"""Readers of public patient data sets, and the registry of tables that `dataset` can write."""
