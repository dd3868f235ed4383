"""The version of Ictus. Stored formats have versions of their own."""

VERSION = "0.2.0"
