"""Crowd counting, localization and body-volume estimation."""

from typing import Any

from crowdtool.caches import ensure_writable_caches

__version__ = "0.1.0"

ensure_writable_caches()


def __getattr__(name: str) -> Any:
    # On demand, so that the command line starts at once.
    if name == "CrowdInferencer":
        from crowdtool.apis.inferencer import CrowdInferencer

        return CrowdInferencer
    raise AttributeError(f"module 'crowdtool' has no attribute '{name}'")
