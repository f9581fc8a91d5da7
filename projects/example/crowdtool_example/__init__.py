"""Importing a plugin registers its components."""

from crowdtool_example import data, head, networks

__all__ = ["data", "head", "networks"]
