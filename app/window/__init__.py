"""The main window, its navigation and application start-up."""
