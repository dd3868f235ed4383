"""Region files: precomputed drive times to a service's hospitals, a base map and a place index."""
