"""Training data: the `Dataset`, and reading, screening and encoding tables."""
