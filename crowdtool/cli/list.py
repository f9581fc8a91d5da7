"""List the components that a config can name, or the configs."""

from argparse import ArgumentParser, Namespace
from inspect import cleandoc


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("what", nargs="?", choices=["components", "configs"], help="default: both")
    parser.add_argument("--describe", action="store_true", help="say what each config is")


def run(args: Namespace) -> None:
    if args.what != "configs":
        from crowdtool.registry import components

        for registry, known in components().items():
            print(registry)
            for name, component in sorted(known.items(), key=lambda item: item[1].__module__):
                module = component.__module__.removeprefix("crowdtool.")
                summary = cleandoc(component.__doc__ or "").partition("\n")[0].removeprefix("Args:")
                print(f"  {name:25} {module:37} {summary}".rstrip())
    if args.what != "components":
        from crowdtool.engine.config_files import describe, packaged_configs

        if args.what is None:
            print("CONFIGS")
        for name, path in packaged_configs().items():
            print(f"{name:51} {describe(path)}".rstrip() if args.describe else name)
