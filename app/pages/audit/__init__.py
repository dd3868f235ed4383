"""The Audit page: import of hospital diagnoses, and the service's triage performance."""
