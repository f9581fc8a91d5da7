from itertools import pairwise

import torch
from torch import Tensor, nn


def conv_bn_relu(in_channels: int, out_channels: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(inplace=True),
    )


def conv_relu(in_channels: int, out_channels: int, kernel: int, dilation: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(in_channels, out_channels, kernel, 1, kernel // 2 * dilation, dilation)
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, nn.ReLU(inplace=True))


def mlp(*widths: int) -> nn.Sequential:
    layers = [m for a, b in pairwise(widths) for m in (nn.Linear(a, b), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])


def draw_weights(module: nn.Module, std: float) -> None:
    """Normal weights and zero biases, for every layer in a module that has no norms."""
    for parameter in module.parameters():
        nn.init.normal_(parameter, std=std if parameter.ndim > 1 else 0.0)


def cell_centres(like: Tensor) -> Tensor:
    """(H, W, 2) x, y in cells, of a (..., H, W) map."""
    y, x = (torch.arange(length, device=like.device) + 0.5 for length in like.shape[-2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)


def grey(images: Tensor) -> Tensor:
    """(B, 3, H, W) RGB to (B, 1, H, W), as JPEG defines luma."""
    return 0.299 * images[:, :1] + 0.587 * images[:, 1:2] + 0.114 * images[:, 2:]


def conv_stack(*widths: int, kernel: int = 3) -> nn.Sequential:
    """Convolutions with ReLU through `widths`, then a 1 x 1 convolution to a single map."""
    hidden = (conv_relu(a, b, kernel) for a, b in pairwise(widths))
    return nn.Sequential(*hidden, nn.Conv2d(widths[-1], 1, 1, bias=False))


def normed_block(in_channels: int, width: int, out_channels: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(in_channels, width, 3, 1, 1),
        nn.InstanceNorm2d(width),
        nn.ReLU(),
        nn.Conv2d(width, out_channels, 1),
    )
