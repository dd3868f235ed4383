"""The Prognosis page, which is independent of triage."""
