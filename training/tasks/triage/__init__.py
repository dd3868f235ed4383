"""The triage task: searching, fitting and testing the cascade on a service's patients."""
