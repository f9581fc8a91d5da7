"""Work out where a camera is from points on the floor, or import its calibration."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "picture", type=Path, help="a still from the camera, best of the empty place"
    )
    parser.add_argument(
        "--out", type=Path, required=True, help="the camera file, such as north.yaml"
    )
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--points", type=Path, help="a CSV of x_px, y_px, x_m, y_m and optionally z_m"
    )
    source.add_argument("--opencv", type=Path, nargs="+", metavar="FILE", help="import these")
    source.add_argument("--tsai", type=Path, nargs=1, metavar="FILE", help="import this")
    parser.add_argument(
        "--unit", choices=["m", "cm", "mm"], type=str.lower, help="of imported files"
    )
    parser.add_argument("--height-m", type=float, help="of the camera above z = 0")
    optics = parser.add_mutually_exclusive_group()
    optics.add_argument("--focal-px", type=float, help="with it, four points are enough")
    optics.add_argument("--intrinsics", type=Path, help="the same, from an OpenCV file")


def _from_points(args: Namespace) -> None:
    from crowdtool.apis.calibrate import calibrate
    from crowdtool.geometry.fitting import HeightNeeded
    from crowdtool.io.settings import number

    files, optics = (args.picture, args.points, args.out), (args.focal_px, args.intrinsics)
    try:
        fit = calibrate(*files, args.height_m, *optics)
    except HeightNeeded:
        if not sys.stdin.isatty():
            raise
        typed = input(
            "These points do not settle the focal length. The camera's height in metres: "
        )
        fit = calibrate(*files, number(typed, "The height", 0.5, 100), *optics)
    camera, worst = fit.camera, fit.left_out_m.argmax()
    x, y, z = camera.centre_m
    print(
        f"The camera is at x {x:.2f}, y {y:.2f}, {z:.2f} m high, "
        f"with a focal length of {camera.intrinsics[0, 0]:.0f} pixels."
    )
    print(
        f"Leave-one-out error: mean {fit.left_out_m.mean():.2f} m, "
        f"worst {fit.left_out_m[worst]:.2f} m (point {worst + 1})."
    )
    if fit.left_out_m.mean() > 0.25:
        print("That is coarse. Check that point, and add more across the zones.")


def run(args: Namespace) -> None:
    if args.out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out is {args.out}: give a name that ends in .yaml.")
    if args.out.exists() and not args.force:
        raise InputError(f"{args.out} exists already. Choose another name, or pass --force.")
    if args.unit if args.points else (args.height_m or args.focal_px or args.intrinsics):
        raise InputError("--unit is for imported files; a height and intrinsics are for --points.")
    if args.points:
        _from_points(args)
    else:
        from crowdtool.apis.calibrate import import_calibration

        kind = "tsai" if args.tsai else "opencv"
        camera = import_calibration(
            args.picture, kind, args.tsai or args.opencv, args.out, args.unit
        )
        print(f"The camera is {camera.centre_m[2]:.2f} m high.")
    print(f"Wrote {args.out}. Look at {args.out.with_suffix('.check.jpg')} before you rely on it.")
