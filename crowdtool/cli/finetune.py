"""Fine-tune Gauge on a folder of images with clicked heads."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crowdtool.cli.options import add_assignments, parse_assignments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="images, with CSV, COCO, CVAT or LabelMe labels")
    parser.add_argument(
        "--out", type=Path, default=Path("work_dirs/finetune"), help="default: work_dirs/finetune"
    )
    parser.add_argument(
        "--labels", type=Path, help="the label file, if the folder has none or several"
    )
    parser.add_argument("--label", help="the name of the heads' label, if there are several")
    parser.add_argument(
        "--model", default="gauge", metavar="NAME_OR_FILE", help="the weights to start from"
    )
    parser.add_argument("--steps", type=int, default=300, help="default: 300")
    add_assignments(parser, "--cfg-options", "override settings of the config gauge/finetune")


def run(args: Namespace) -> None:
    from crowdtool.apis.finetune import finetune

    done = finetune(
        args.folder,
        args.out,
        args.model,
        args.labels,
        args.label,
        args.steps,
        parse_assignments(args.cfg_options),
    )
    print(
        f"On {done.held_out} held-out images, the mean error of the count went from "
        f"{done.mae_before:.1f} to {done.mae_after:.1f}."
    )
    print(f"Use the new weights with:  crowdtool predict --model {done.weights} IMAGE")
