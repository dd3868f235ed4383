"""The page that installs and rolls back models and protocols."""
