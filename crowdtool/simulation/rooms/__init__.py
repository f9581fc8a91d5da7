"""Rooms in which people sit in rows or at tables."""
