"""Fused tensor operations. Each has a plain-torch definition, a Numba and a Triton kernel."""

from crowdtool.ops.projection import project_views
from crowdtool.ops.splat import splat_gaussians
from crowdtool.ops.transport import unbalanced_ot_loss

__all__ = ["project_views", "splat_gaussians", "unbalanced_ot_loss"]
