"""Reads the angle from which each person is seen, which tells a camera's focal length."""

import torch
from torch import Tensor, nn

from crowdtool.models.base import Losses
from crowdtool.models.heads.gauge import laplace_loss
from crowdtool.models.layers import conv_bn_relu, draw_weights, mlp

_USUAL_RAD = 0.5


class AngleReader(nn.Module):
    """On the (N, `channels`, h, w) features of people's cut-outs, with h w = `cells`.

    Each person's own estimate is drawn towards the usual angle, and no number of people would
    average that away. So it is corrected with what the whole crowd shows.
    """

    def __init__(self, channels: int, cells: int, width: int = 96) -> None:
        super().__init__()
        self.squeeze = nn.Sequential(nn.BatchNorm2d(channels), conv_bn_relu(channels, 32, 1))
        self.alone = mlp(32 * cells, width, 2)
        self.together = mlp(5, 32, 1)
        for last in (self.alone[-1], self.together[-1]):
            draw_weights(last, 0.01)

    def forward(self, features: Tensor, members: Tensor) -> Tensor:
        """(N, 3) radians: the angle, its spread, and the angle as read from that person alone."""
        with torch.autocast(features.device.type, enabled=False):
            first = self.alone(self.squeeze(features.float()).permute(0, 2, 3, 1).flatten(1))
            alone, log_spread = first[:, :1], first[:, 1:].clamp(-3.0, 3.0)
            own = torch.cat([alone, log_spread], 1).detach()
            heed = members * (-2 * own[:, 1]).exp()
            few = members.sum(1, keepdim=True).clamp(max=16).rsqrt()
            crowd = torch.cat([heed @ own / heed.sum(1, keepdim=True), few], 1)
            angle = own[:, :1] + self.together(3 * torch.cat([own, members.T @ crowd], 1))
            return torch.cat([angle + _USUAL_RAD, 0.1 * log_spread.exp(), alone + _USUAL_RAD], 1)


def angle_losses(found: Tensor, true_rad: Tensor, real: Tensor) -> Losses:
    """`real` (N,) is 0 for the crops that only pad a batch."""
    angle, spread, alone = found.unbind(1)
    errors = (angle - true_rad).abs() + (alone - true_rad).abs()
    each = errors * (0.1 / spread.detach()).sqrt() + 0.05 * laplace_loss(alone - true_rad, spread)
    return {"loss_body_angle": real @ each / real.sum()}
