import torch
import torch.nn.functional as F
from crowdtool_apgcc import interpolate


def test_all_four_neighbours_are_blended():
    """The official code keeps only the last."""
    torch.manual_seed(0)
    level, cells = torch.randn(2, 3, 5, 7), torch.rand(40, 2) * torch.tensor([7, 5])
    found = interpolate(level, torch.ones(40, dtype=torch.long), cells, torch.eye(2))
    unit = (2 * cells / torch.tensor([7, 5]) - 1)[None, None]
    expected = F.grid_sample(level[1:], unit, padding_mode="border", align_corners=False)
    torch.testing.assert_close(found[:, -3:], expected[0, :, 0].T)
