"""Position receivers, the installed region, and the positions of the live case."""
