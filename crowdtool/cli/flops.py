"""Count a config's parameters, and the FLOPs and memory of one prediction."""

import json
from argparse import ArgumentParser, Namespace
from functools import partial

from crowdtool.cli.options import add_config_arguments, read_config
from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    inputs = parser.add_mutually_exclusive_group()
    inputs.add_argument(
        "--shape",
        type=int,
        nargs=2,
        default=(768, 1024),
        metavar=("HEIGHT", "WIDTH"),
        help="of a blank image (default: 768 1024)",
    )
    inputs.add_argument(
        "--first-frame",
        action="store_true",
        help="use the first test frame instead, as multi-view models must",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: Namespace) -> None:
    import numpy as np
    import torch

    from crowdtool.engine.config import building
    from crowdtool.evaluation.cost import count_parameters, measure_cost
    from crowdtool.models import MultiViewEstimator
    from crowdtool.registry import DATASETS, MODELS
    from crowdtool.structures import CrowdSample

    if not all(0 < side <= 8192 for side in args.shape):
        raise InputError("--shape takes a height and a width from 1 to 8192.")
    config = read_config(args)
    with building(config):
        model = MODELS.build(config.model.get("estimator", config.model)).eval()
        if args.first_frame:
            sample = DATASETS.build(config.test_dataloader.dataset)[0]
        elif isinstance(model, MultiViewEstimator):
            raise InputError("A multi-view model's cost depends on its rig. Pass --first-frame.")
        else:
            blank = np.zeros((*args.shape, 3), np.uint8)
            sample = CrowdSample(blank, "A blank image of {} x {} px".format(*args.shape))
    with torch.no_grad():
        cost = measure_cost(model, partial(model.test_step, [sample]))
    parts = {name: n for name, part in model.named_children() if (n := count_parameters(part))}
    total = count_parameters(model)
    if args.json:
        print(json.dumps({"input": sample.source, "parameters": total, "parts": parts, **cost}))
        return
    print(f"Input: {sample.source}\nParameters: {total:,}")
    print(*(f"  {name}: {count:,}" for name, count in parts.items()), sep="\n")
    print(f"GFLOPs: {cost['flops'] / 1e9:,.2f}, at two for each multiply-add")
    print(f"Memory: {cost['peak_bytes'] / 1e6:,.0f} MB of tensors beside the weights")
