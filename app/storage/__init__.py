"""Persistent data of the tablet: cases, encryption keys, settings and installed models. No Qt."""
