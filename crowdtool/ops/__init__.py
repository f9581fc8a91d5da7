"""Fused tensor operations. Each has a plain-torch definition, a Numba and a Triton kernel."""

from crowdtool.ops.splat import splat_gaussians

__all__ = ["splat_gaussians"]
