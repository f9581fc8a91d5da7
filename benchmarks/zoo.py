"""Train and test a family of light configs, gather their tables, and time each model's prediction.

Usage: python benchmarks/zoo.py FAMILY [--only CONFIG ...] [--no-amp] [--cfg-options K=V ...]

Runs that are finished are kept, so it can be interrupted. Everything uses one thread. Each
new run leaves its settings and scores in benchmarks/records/zoo.
"""

import argparse
from itertools import cycle
from pathlib import Path

import torch
from runs import RECORDS, crowdtool, score, train, write_record
from timing import seconds

from crowdtool.cli.options import add_assignments, parse_assignments
from crowdtool.engine.checkpoints import load_weights, read_checkpoint
from crowdtool.engine.config import load_config
from crowdtool.registry import DATASETS, MODELS

PROJECTS = Path(__file__).parents[1] / "projects"
COUNTERS = "mcnn csrnet bayesian dm_count noisycc gloss man gramformer freelunch p2pnet cltr"
LOCALIZERS = "mvdet shot mvdetr 3drom svcw mvot tracktacular earlybird baseline gauge"
MESHES = [f"{name}_light_demo" for name in ("cliff", "bedlam_cliff", "refit")]
TRUE_BOXES, NO_SELECTION = "model.true_boxes=True", "model.view_neck=None"
# A row is a config, and then any overrides.
FAMILIES = {
    "counting": [[f"{name}_light_shb"] for name in [*COUNTERS.split(), "steerer", "gauge"]]
    + [[f"{PROJECTS}/{name}/configs/{name}_light_shb.py"] for name in ("pet", "apgcc")],
    "volume": [[name, *boxes] for name in MESHES for boxes in ([], [TRUE_BOXES])]
    + [[f"{name}_volume_light_demo"] for name in ("bayesian", "p2pnet", "man", "gauge")]
    + [["bayesian_count_x_mean_light_demo"], ["steerer_v_light_demo"]],
    "terrace": [[f"{name}_light_terrace"] for name in LOCALIZERS.split()],
    "rigs": [
        [f"{name}_light_small"]
        for name in f"{LOCALIZERS} mvms mvmsr cvcs_backbone cvcs 3dcounting countformer".split()
    ],
    "steerer_v": [["steerer_v"], ["steerer_v_light_squared_demo"]]
    + [[f"{name}_light_demo"] for name in ("steerer_head", "count_x_mean", "gauge")],
    "baseline": [
        ["baseline_mobilenet_mse_small"],
        ["baseline_mobilenet_mse_small", NO_SELECTION, "optim_wrapper.optimizer.lr=2e-3"],
        ["gauge_mobilenet_small"],
    ],
}
SUFFIXES = {TRUE_BOXES: "_true_boxes", NO_SELECTION: "_no_selection"}


@torch.no_grad()
def time_ms(name, checkpoint, changes):
    """The median over five test frames."""
    config = load_config(name, changes)
    model, frames = MODELS.build(config.model), DATASETS.build(config.test_dataloader.dataset)
    load_weights(model.eval(), read_checkpoint(checkpoint), str(checkpoint))
    samples = cycle([frames[i * len(frames) // 5] for i in range(5)])
    return 1000 * seconds(lambda: model.test_step([next(samples)]), 1.2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("--out", type=Path, default=Path("work_dirs"))
    parser.add_argument("--only", nargs="+", metavar="CONFIG", help="of the family's configs")
    parser.add_argument("--no-amp", action="store_true", help="for a CPU without bfloat16")
    add_assignments(parser, "--cfg-options", "for every config")
    args = parser.parse_args()
    rows = [row for row in FAMILIES[args.family] if Path(row[0]).stem in (args.only or [])]
    if unknown := set(args.only or ()) - {Path(name).stem for name, *_ in rows}:
        parser.error(f"the family {args.family} has no config {min(unknown)}")
    folders = []
    torch.set_num_threads(1)
    for name, *overrides in rows or FAMILIES[args.family]:
        pairs = [override.split("=") for override in overrides] + args.cfg_options
        options = list(map("=".join, pairs))
        folder = args.out / "".join([Path(name).stem, *(SUFFIXES.get(o, "") for o in overrides)])
        folders.append(folder)
        best = args.out / folder.name.removesuffix(SUFFIXES[TRUE_BOXES]) / "best.pth"
        # As the documented figures were measured.
        amp = not (args.no_amp or args.family == "baseline" or name == "steerer_v")
        if not (folder / "report.json").exists():
            if best.parent == folder:
                train(name, options, folder, amp)
            score(name, options, folder, best)
            if best.parent == folder:
                record = RECORDS / "zoo" / f"{folder.name}.json"
                write_record(record, name, options, folder, amp)
        print(f"{folder.name}: {time_ms(name, best, parse_assignments(pairs)):.0f} ms", flush=True)
    crowdtool("report", *folders, "--out", args.out / args.family)
