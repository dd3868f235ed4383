"""Model bundles, stroke scales, triage and prognosis.

The top-level modules are the documented Python API.
"""
