"""What a service controls on a tablet: enrolment, the PIN, the log and key recovery."""
