from pathlib import Path

import numpy as np
import torch
from mmengine.logging import MessageHub

from crowdtool.engine.config import load_config
from crowdtool.geometry import Grid
from crowdtool.registry import MODELS
from crowdtool.structures import People


def test_the_split_map_learns_crowding_and_chooses_one_branch_for_each_region():
    torch.manual_seed(0)
    config = load_config(Path(__file__).parent / "configs/pet_light_shb.py").model.head
    head, grid = (
        MODELS.build(config | {"in_channels": (4, 4), "threshold": 0.0}),
        Grid((64, 256), 4),
    )
    pyramid = [torch.zeros(1, 4, 16, 64), torch.zeros(1, 4, 8, 32)]
    pyramid[1][..., :16] = 3
    MessageHub.get_instance("pet").update_info("epoch", 1)
    crowd, optimizer = (
        People.of_heads(np.array([[9.0, 9], [12, 9]])),
        torch.optim.Adam(head.parameters(), 0.01),
    )
    for _ in range(20):
        optimizer.zero_grad()
        (loss := head.loss(pyramid, grid, [crowd])["loss_split"]).backward()
        optimizer.step()
    assert loss < 0.02
    with torch.no_grad():
        queries = head.eval()(pyramid).logits.isfinite().sum()
    assert queries == 8 * 16 + 16 * 32  # one sparse region and one dense
