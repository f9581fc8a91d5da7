"""One reader per multi-view format."""
