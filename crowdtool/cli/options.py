"""Arguments that several subcommands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from crowdtool.errors import InputError


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise ArgumentTypeError(f"expected KEY=VALUE, got '{text}'")
    return key, value


def add_assignments(parser: ArgumentParser, flag: str, help_text: str) -> None:
    parser.add_argument(
        flag,
        nargs="+",
        action="extend",
        type=_assignment,
        default=[],
        metavar="K=V",
        help=help_text,
    )


def add_config_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a packaged config")
    add_assignments(
        parser,
        "--cfg-options",
        "override settings, such as data_root=FOLDER train_cfg.max_epochs=5",
    )


def add_runner_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--work-dir", help="folder for the results (default: work_dirs/CONFIG)")
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm"])
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: cuda if there is one)")


def add_format_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=["nwpu-counts", "nwpu-points", "mvdet"],
        type=str.lower,
        help="also write submission.txt, as that benchmark's evaluator reads it",
    )


def _parse_value(key: str, text: str) -> Any:
    from mmengine.config import DictAction

    # mmengine's parser would drop a path's spaces and split it at commas.
    is_list = text.startswith("[") and text.endswith("]")  # such as [count/mae,count/rmse]
    if key.endswith(("_root", "_dir", "load_from")) or ("/" in text and not is_list):
        return None if text == "None" else text
    try:
        return DictAction._parse_iterable(text)
    except AssertionError as error:
        raise InputError(f"Cannot read the value of {key}: {error}") from error


def parse_assignments(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    return {key: _parse_value(key, text) for key, text in pairs}


def read_config(args: Namespace) -> Any:
    from crowdtool.engine.config import load_config

    flags = {
        key: value for key in ("work_dir", "launcher", "device") if (value := vars(args).get(key))
    }
    return load_config(args.config, parse_assignments(args.cfg_options) | flags)


def add_site_root(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--root", type=Path, help="that the site's paths start from (default: its folder)"
    )


def add_site_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="gauge-multiview", help="or a weights file")
    parser.add_argument("--device", default="cpu")
