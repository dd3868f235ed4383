"""Performance metrics and their confidence intervals, shared by every training command."""
