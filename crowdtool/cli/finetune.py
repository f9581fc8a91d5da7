"""Fine-tune Gauge on a folder of images with clicked heads."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from shlex import quote

from crowdtool.cli.options import add_assignments, parse_assignments
from crowdtool.cli.terminal import say
from crowdtool.errors import InputError

ENOUGH_HELD_OUT = 10  # images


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
    images = f"{done.held_out} held-out image{'s' * (done.held_out != 1)}"
    say(
        f"On {images}, the mean error of the count went from "
        f"{done.mae_before:.1f} to {done.mae_after:.1f}."
    )
    if done.held_out < ENOUGH_HELD_OUT:
        say(
            f"With only {images}, that change may be chance, and the intervals are rough. Label "
            f"{5 * ENOUGH_HELD_OUT} images or more to be surer."
        )
    if done.weights is None:
        raise InputError(
            f"The new weights count worse than {args.model}, so they were not saved. Keep using "
            f"{args.model}, or check that every head is clicked, label more images and try again "
            "with another --out."
        )
    say(f"Use the new weights with:  crowdtool predict --model {quote(str(done.weights))} IMAGE")
    say("`crowdtool monitor` and `crowdtool validate` take the same --model.")
