"""Reader for the ZOLL X Series JSON case export."""

from ingest.monitors.zoll.reader import exports, read

__all__ = ["exports", "read"]
