"""The event-sourced case: its events, its state at any time, and the case file format."""
