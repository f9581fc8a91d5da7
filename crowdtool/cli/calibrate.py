"""Work out where a camera is from points on the floor, or import its calibration."""

import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from crowdtool.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "picture", type=Path, help="a still or a video from the camera, best of the empty place"
    )
    parser.add_argument(
        "--out", type=Path, required=True, help="the camera file, such as north.yaml"
    )
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--points", type=Path, help="a CSV of x_px, y_px, x_m, y_m and optionally z_m"
    )
    source.add_argument(
        "--opencv", type=Path, nargs="+", metavar="FILE", help="import OpenCV or ROS files"
    )
    source.add_argument("--tsai", type=Path, nargs=1, metavar="FILE", help="import this")
    parser.add_argument(
        "--unit", choices=["m", "cm", "mm"], type=str.lower, help="of imported files"
    )
    parser.add_argument("--height-m", type=float, help="of the camera above z = 0")
    optics = parser.add_mutually_exclusive_group()
    optics.add_argument("--focal-px", type=float, help="with it, four points are enough")
    optics.add_argument(
        "--intrinsics", type=Path, help="the same, from an OpenCV, ROS or camera file"
    )
    parser.add_argument(
        "--lens", choices=["plain", "fisheye"], type=str.lower, help="where nothing else says which"
    )
    parser.add_argument(
        "--aspect", metavar="W:H", help="the picture's true shape, if its pixels are not square"
    )


def _aspect(text: str) -> float:
    from crowdtool.io.settings import number

    width, height = (*re.split("[:x/]", text.lower(), maxsplit=1), "1")[:2]
    ratio = number(width, "--aspect", 0.1, 1e5) / number(height, "--aspect", 0.1, 1e5)
    return number(ratio, "--aspect, as width over height", 0.2, 5)


def _save_still(args: Namespace) -> None:
    from crowdtool.apis.calibrate import Still

    if not (still := Still.read(args.picture)).of_video:
        raise InputError("Give --points, or a calibration to import with --opencv or --tsai.")
    print(
        f"Wrote {still.kept(args.out)}, and no camera file yet. Read your marks' pixels from it, "
        "then run this again with --points."
    )


def _from_points(args: Namespace) -> None:
    from crowdtool.apis.calibrate import calibrate
    from crowdtool.geometry import FisheyeLens
    from crowdtool.geometry.fitting import HeightNeeded
    from crowdtool.io.settings import number

    files = args.picture, args.points, args.out
    optics = args.focal_px, args.intrinsics, args.lens, args.aspect and _aspect(args.aspect)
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
    fx, fy, _ = camera.intrinsics.diagonal()
    lens = "a fisheye lens and " if isinstance(camera.lens, FisheyeLens) else ""
    print(
        f"The camera is at x {x:.2f}, y {y:.2f}, {z:.2f} m high, "
        f"with {lens}a focal length of {fy:.0f} pixels."
    )
    if abs(fy / fx - 1) > 0.02:
        print(f"Its pixels are {fy / fx:.2f} times as wide as they are high.")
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
    if not (args.points or args.opencv or args.tsai):
        return _save_still(args)
    for_points = args.height_m, args.focal_px, args.intrinsics, args.aspect, args.tsai and args.lens
    if args.unit if args.points else any(for_points):
        raise InputError(
            "--unit is for imported files. A height, intrinsics and --aspect are for --points, "
            "and --lens is for --points and --opencv."
        )
    if args.points:
        _from_points(args)
    else:
        from crowdtool.apis.calibrate import import_calibration

        kind = "tsai" if args.tsai else "opencv"
        camera = import_calibration(
            args.picture, kind, args.tsai or args.opencv, args.out, args.unit, args.lens
        )
        print(f"The camera is {camera.centre_m[2]:.2f} m high.")
    print(f"Wrote {args.out}. Look at {args.out.with_suffix('.check.jpg')} before you rely on it.")
