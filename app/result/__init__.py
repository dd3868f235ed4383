"""The result panel and its dialogs, which display a `TriageResult`."""
