"""Cross-validation, tuning, selection rules and feature search, shared by every task."""
