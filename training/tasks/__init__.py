"""Training tasks. Each declares its data, candidates, selection rule and outputs."""
