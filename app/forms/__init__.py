"""Form widgets that display an `Observation` and emit user input as case events."""
