"""The Service page: fleet settings, enrolment, the PIN, classroom mode, retention and the log."""
