"""The state of the running application: the live case, monitor import and background tasks."""
