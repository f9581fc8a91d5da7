"""Train a model from a config."""

from argparse import ArgumentParser, Namespace

from crowdtool.cli.options import add_runner_arguments, read_config
from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_runner_arguments(parser)
    parser.add_argument(
        "--resume",
        nargs="?",
        const=True,
        default=False,
        metavar="CHECKPOINT",
        help="continue a run (default: from the work folder's last.pth)",
    )
    parser.add_argument("--amp", action="store_true", help="train in mixed precision")
    parser.add_argument(
        "--auto-scale-lr", action="store_true", help="scale the learning rate with the batch size"
    )
    parser.add_argument("--tensorboard", action="store_true", help="also log for TensorBoard")


def run(args: Namespace) -> None:
    from crowdtool.engine.run import train

    config = read_config(args)
    if args.auto_scale_lr:
        if not config.get("auto_scale_lr"):
            raise InputError("--auto-scale-lr needs --cfg-options auto_scale_lr.base_batch_size=N.")
        config.auto_scale_lr.enable = True
    resume = True if args.resume == "auto" else args.resume  # as other OpenMMLab scripts take it
    train(config, resume=resume, amp=args.amp, tensorboard=args.tensorboard)
