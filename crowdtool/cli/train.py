"""Train a model from a config."""

from argparse import ArgumentParser, Namespace

from crowdtool.cli.options import add_runner_arguments, read_config


def add_arguments(parser: ArgumentParser) -> None:
    add_runner_arguments(parser)
    parser.add_argument("--resume", action="store_true", help="continue from the last epoch")
    parser.add_argument("--amp", action="store_true", help="train in mixed precision")
    parser.add_argument("--tensorboard", action="store_true", help="also log for TensorBoard")


def run(args: Namespace) -> None:
    from crowdtool.engine.run import train

    train(read_config(args), resume=args.resume, amp=args.amp, tensorboard=args.tensorboard)
