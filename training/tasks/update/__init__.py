"""The `update` task: adapting a triage bundle to a service's patients."""
