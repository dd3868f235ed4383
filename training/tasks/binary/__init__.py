"""Binary prognosis: one nested cross-validated model for each time point in a table."""
