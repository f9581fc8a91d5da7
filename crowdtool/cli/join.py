"""Calibrate several cameras from the people whom they see, on one floor."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from crowdtool.cli.calibrate import add_people_arguments, from_people
from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        type=Path,
        nargs="+",
        help="videos that start together, or folders whose images of one moment have one number",
    )
    parser.add_argument(
        "--out", type=Path, required=True, help="the folder for rig.yaml and the camera files"
    )
    parser.add_argument("--force", action="store_true", help="replace those files if they exist")
    parser.add_argument(
        "--shared",
        nargs="+",
        metavar='"X,Y X,Y"',
        help="for each source, the pixels of the same two points of floor, in place of the people",
    )
    add_people_arguments(parser)


def run(args: Namespace) -> None:
    from crowdtool.apis.auto_files import write_rig
    from crowdtool.geometry.joining import join_by_people, join_by_points
    from crowdtool.geometry.polygons import points_px

    names = [path.resolve().name if path.is_dir() else path.stem for path in args.sources]
    if not 2 <= len(names) == len({name.casefold() for name in names} - {"rig"}) <= 16:
        raise InputError("Give 2 to 16 sources, with names that differ from each other and 'rig'.")
    shared = [points_px(text, "--shared") for text in args.shared or ()]
    if shared and len(shared) != len(names):
        raise InputError(f"--shared needs one list of points for each of the {len(names)} sources.")
    for path in (args.out / f"{name}.yaml" for name in ("rig", *names)):
        if path.exists() and not args.force:
            raise InputError(f"{path} exists already. Choose another --out, or pass --force.")
    alone = [from_people(str(path), args) for path in args.sources]
    first = alone[0].camera
    if shared:
        others = zip(alone[1:], shared[1:])
        cameras = [first, *(join_by_points(first, shared[0], f.camera, px) for f, px in others)]
    else:
        cameras = join_by_people([(found.camera, found.people) for found in alone], names)
    joined = {name: replace(f, camera=camera) for name, f, camera in zip(names, alone, cameras)}
    write_rig(joined, args.out / "rig.yaml")
    for name, camera in zip(names, cameras):
        print("{} is at x {:.2f}, y {:.2f}, {:.2f} m high.".format(name, *camera.centre_m))
    print(f"Wrote {args.out / 'rig.yaml'}. Look at each .check.jpg before you rely on it.")
