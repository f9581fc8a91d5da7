"""Print a config with its bases and overrides filled in."""

from argparse import ArgumentParser, Namespace

from crowdtool.cli.options import add_config_arguments, read_config


def add_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)


def run(args: Namespace) -> None:
    from crowdtool.engine.config_text import config_text

    print(config_text(read_config(args)), end="")
