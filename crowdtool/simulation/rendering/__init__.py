"""From triangles to pixels and per-view labels."""
