"""The protocol editor, for a service lead who does not program."""
