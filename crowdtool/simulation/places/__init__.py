"""Procedural scenery."""
