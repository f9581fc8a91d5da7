"""Crowd counting, localization and body-volume estimation."""

__version__ = "0.1.0"
