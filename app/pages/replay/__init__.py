"""The Replay page: read-only playback of a case or a monitor export."""
