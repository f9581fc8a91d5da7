"""Costs computed on the fly with Triton, a block of pairs at a time."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from crowdtool.ops.transport.solver import Ruler


@triton.jit
def softmin_kernel(  # type: ignore[no-untyped-def]
    out,
    targets,
    sources,
    h,
    eps,
    base,
    slope,
    softening,
    num_targets,
    num_sources,
    TARGETS: tl.constexpr,
    SOURCES: tl.constexpr,
):
    """`targets` and `sources` are (4, N): x, y and the ruler's shrink, which is 0 for cells.

    The running sum is kept relative to the highest score.
    """
    i = tl.program_id(0) * TARGETS + tl.arange(0, TARGETS)
    x = tl.load(targets + i, mask=i < num_targets, other=0)[:, None]
    y = tl.load(targets + num_targets + i, mask=i < num_targets, other=0)[:, None]
    vx = tl.load(targets + 2 * num_targets + i, mask=i < num_targets, other=0)[:, None]
    vy = tl.load(targets + 3 * num_targets + i, mask=i < num_targets, other=0)[:, None]
    highest, total = tl.full([TARGETS], -1e30, tl.float32), tl.zeros([TARGETS], tl.float32)
    for first in range(0, num_sources, SOURCES):
        j = (first + tl.arange(0, SOURCES))[None, :]
        dx = x - tl.load(sources + j, mask=j < num_sources, other=0)
        dy = y - tl.load(sources + num_sources + j, mask=j < num_sources, other=0)
        shrunk = dx * (vx + tl.load(sources + 2 * num_sources + j, mask=j < num_sources, other=0))
        shrunk += dy * (vy + tl.load(sources + 3 * num_sources + j, mask=j < num_sources, other=0))
        distance = tl.sqrt(dx * dx + dy * dy - shrunk * shrunk + softening)
        cost = tl.exp(tl.minimum(distance / (base + slope * (y - dy / 2)), 40.0)) - 1
        scores = tl.load(h + j, mask=j < num_sources, other=-1e30) - cost
        raised = tl.maximum(highest, tl.max(scores, 1))
        total = total * tl.exp((highest - raised) / eps) + tl.sum(
            tl.exp((scores - raised[:, None]) / eps), 1
        )
        highest = raised
    tl.store(
        out + i,
        -highest.to(tl.float64) - (eps * tl.log(total)).to(tl.float64),
        mask=i < num_targets,
    )


def _softmin(targets: Tensor, sources: Tensor, h: Tensor, eps: float, ruler: Ruler) -> Tensor:
    counts = targets.shape[1], sources.shape[1]
    # Few targets take a program each, so that the device stays busy.
    block = (64, 64) if counts[0] >= counts[1] else (1, 2048)
    out = h.new_empty(counts[0])
    with torch.cuda.device_of(h):
        softmin_kernel[(triton.cdiv(counts[0], block[0]),)](
            out, targets, sources, h.float(), eps, *ruler[1:], *counts, *block
        )
    return out


class Costs:
    def __init__(self, cells: Tensor, points: Tensor, ruler: Ruler) -> None:
        self.cells = torch.cat([cells.T, torch.zeros_like(cells.T)]).float().contiguous()
        self.points = torch.cat([points.T, ruler.shrink.T]).float().contiguous()
        self.ruler = ruler

    def over_points(self, h: Tensor, eps: float) -> Tensor:
        return _softmin(self.cells, self.points, h, eps, self.ruler)

    def over_cells(self, h: Tensor, eps: float) -> Tensor:
        return _softmin(self.points, self.cells, h, eps, self.ruler)
