"""Readers that turn monitor exports into recordings. The format is detected by content."""

from ingest.monitors.exports import find_exports, read_export

__all__ = ["find_exports", "read_export"]
