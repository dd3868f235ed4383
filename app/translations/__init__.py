"""The Spanish catalogue. `python -m app.translations` synchronizes it with the source."""
