"""Infrastructure with no clinical logic: errors, messages, times, text and file access."""
