"""Draw a config's augmented samples beside their targets."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crowdtool.cli.options import add_config_arguments, read_config


def add_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--out", type=Path, help="default: work_dirs/CONFIG/browse")
    parser.add_argument("--split", choices=["train", "val", "test"], default="train")
    parser.add_argument("--count", type=int, default=16, help="how many samples (default: 16)")


def run(args: Namespace) -> None:
    from tqdm import tqdm

    from crowdtool.datasets import SeededSampler
    from crowdtool.engine.config import building
    from crowdtool.errors import InputError
    from crowdtool.io.images import write_jpeg
    from crowdtool.models.base import DrawsTargets
    from crowdtool.registry import DATASETS, MODELS
    from crowdtool.visualization.samples import draw_result, draw_target

    if args.count < 1:
        raise InputError(f"--count must be at least 1, got {args.count}.")
    config = read_config(args)
    with building(config):
        model = MODELS.build(config.model.get("estimator", config.model))
        dataset = DATASETS.build(config[f"{args.split}_dataloader"].dataset)
    out = args.out or Path(config.work_dir, "browse")
    head = dict(model.named_children()).get("head")
    draws = SeededSampler(dataset, config.randomness.seed or 0, epoch_size=args.count)
    for number, draw in enumerate(tqdm(draws, "Drawing", delay=2)):
        sample = dataset[draw]
        if not isinstance(head, DrawsTargets):  # it learns from the points
            picture = draw_result(sample)
        else:
            codec, grid = head.codec, head.map_grid(model.grid(sample))
            target = codec.decode(codec.encode([sample.labels], [grid], "cpu")[0][0], grid)
            picture = draw_target(sample, target)
        write_jpeg(out / f"{args.split}_{number:03d}.jpg", picture)
    print(f"Wrote {args.count} pictures to {out}")
