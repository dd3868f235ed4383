"""The revision layer: a penalised multinomial regression over a triage model's outputs."""
