"""Who is in a frame, what they wear and do, and where they stand."""
