"""The service protocol, destination rules and alerts that make up a triage result."""
