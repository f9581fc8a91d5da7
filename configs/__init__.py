"""Installed as `crowdtool.configs`."""
