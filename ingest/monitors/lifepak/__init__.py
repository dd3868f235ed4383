"""Reader for the LIFEPAK 15 XML that CODE-STAT 11 and 12 export."""

from ingest.monitors.lifepak.incidents import exports, has_export_name, is_lucas, list_sibling_files
from ingest.monitors.lifepak.reader import read

__all__ = ["exports", "has_export_name", "is_lucas", "list_sibling_files", "read"]
