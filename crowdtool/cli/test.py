"""Score a checkpoint and write report.json, report.md and report.html."""

from argparse import ArgumentParser, Namespace

from crowdtool.cli.options import add_format_argument, add_runner_arguments, read_config
from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_runner_arguments(parser)
    parser.add_argument(
        "checkpoint", help="such as work_dirs/steerer_v/best.pth, a weights file, or gauge"
    )
    parser.add_argument("--show-dir", help="also draw every frame's prediction into this folder")
    parser.add_argument(
        "--out", help="a .json or .pkl file for the predictions, or a folder for --format's file"
    )
    add_format_argument(parser)
    ways = parser.add_mutually_exclusive_group()
    ways.add_argument(
        "--tta", action="store_true", help="average over flips, and over the config's tta.scales"
    )
    ways.add_argument(
        "--as-predict", action="store_true", help="score exactly what `crowdtool predict` returns"
    )
    parser.add_argument("--scale", type=float, help="with --as-predict: as for predict")
    parser.add_argument(
        "--runtime", choices=["onnx", "torch"], help="with --as-predict: as for predict"
    )


def run(args: Namespace) -> None:
    if not args.as_predict and (args.scale is not None or args.runtime):
        raise InputError("--scale and --runtime apply to --as-predict only.")
    if not args.tta and any(key.split(".")[0] == "tta" for key, _ in args.cfg_options):
        raise InputError("The tta settings apply with --tta only.")
    job = read_config(args), args.checkpoint, args.show_dir
    if args.as_predict:
        from crowdtool.apis.scoring import score_predict

        score_predict(
            *job, out=args.out, scale=args.scale, runtime=args.runtime, submission=args.format
        )
    else:
        from crowdtool.engine.run import test

        test(*job, out=args.out, tta=args.tta, submission=args.format)
