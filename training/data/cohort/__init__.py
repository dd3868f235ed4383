"""Forms, monitor exports, case files and hospital outcomes, joined into one training table."""
