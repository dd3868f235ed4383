"""The Cases page: the list of stored cases, their details, export and import."""
