"""A service's keys and signatures. `cryptography` is imported on first use, never at start-up."""
