"""Matching, scores, metrics and reports. Only `metrics` and `report` load torch."""
