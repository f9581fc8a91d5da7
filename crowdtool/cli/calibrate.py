"""Work out where a camera is from people or from points on the floor, or import its calibration."""

import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crowdtool.errors import InputError

if TYPE_CHECKING:
    from crowdtool.apis.auto_calibrate import Found


def add_people_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--adult-m", type=float, help="the mean height of the adults, in shoes (default: 1.70)"
    )
    parser.add_argument("--device", default="cpu", help="cpu or cuda, to find the people on")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "picture",
        help="a still or a video from the camera, best of the empty place. With --auto it must "
        "show people, and may also be a folder or a stream",
    )
    parser.add_argument(
        "--out", type=Path, required=True, help="the camera file, such as north.yaml"
    )
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--auto", action="store_true", help="let the people be the ruler")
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
    parser.add_argument(
        "--length", nargs=2, metavar=('"X,Y X,Y"', "METRES"), help="a known length along the floor"
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar='"X,Y X,Y X,Y"',
        help="a region whose heads are no ruler, such as stands or a screen",
    )
    add_people_arguments(parser)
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
        raise InputError("Give --auto or --points, or import a calibration: --opencv or --tsai.")
    print(
        f"Wrote {still.kept(args.out)}, and no camera file yet. Read your marks' pixels from it, "
        "then run this again with --points."
    )


def from_people(source: str, args: Namespace, **options: Any) -> Found:
    from tqdm import tqdm

    from crowdtool.apis.auto_calibrate import find_camera
    from crowdtool.io.settings import number

    if args.adult_m is not None:
        options["adult_m"] = number(str(args.adult_m), "--adult-m, in metres", 0.8, 2.2)
    name = "The stream" if "://" in source else source  # whose address may hold a password
    with tqdm(desc="Finding people", total=100, bar_format="{l_bar}{bar}", disable=None) as bar:
        try:
            return find_camera(
                source, device=args.device, progress=lambda n, _: bar.update(n - bar.n), **options
            )
        except InputError as error:
            raise error if name in str(error) else InputError(f"{name}: {error}") from None


def _auto(args: Namespace) -> None:
    import numpy as np

    from crowdtool.apis.auto_files import write_found
    from crowdtool.geometry.from_people import Length
    from crowdtool.geometry.polygons import points_px, polygon_px
    from crowdtool.geometry.uncertainty import Z_90, area_spread
    from crowdtool.io.settings import number

    options: dict[str, Any] = {"ignore_px": [polygon_px(text, "--ignore") for text in args.ignore]}
    if args.height_m is not None:
        options["height_m"] = number(str(args.height_m), "--height-m", 0.5, 200)
    if args.length:
        metres = number(args.length[1], "--length, in metres", 0.5, 1000)
        options["length"] = Length(points_px(args.length[0], "--length"), metres)
    found = from_people(args.picture, args, aspect=args.aspect and _aspect(args.aspect), **options)
    write_found(found, args.out)
    camera, people = found.camera, found.people
    factor = np.exp(Z_90 * area_spread(camera, people.trodden_px(camera)))
    print(
        f"From {len(people)} sightings of people: the camera is {camera.centre_m[2]:.2f} m high "
        f"and looks {-camera.pitch_deg:.0f}° down, with a focal length of "
        f"{camera.intrinsics[1, 1]:.0f} pixels.\nNine times in ten, a true area is from "
        f"{1 / factor:.2f} to {factor:.2f} times what this camera makes of it."
    )
    if not args.length:
        print("A --length along the floor that runs away from the camera would narrow that.")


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
    if fit.marks_error_m > 0.1:
        print(
            f"The marks' positions are about {fit.marks_error_m:.1f} m off. The camera file "
            "records what that leaves uncertain, and the intervals of densities include it."
        )
    elif fit.left_out_m.mean() > 0.25:
        print("That is coarse. Check that point, and add more across the zones.")


def _say_written(out: Path) -> None:
    print(f"Wrote {out}. Look at {out.with_suffix('.check.jpg')} before you rely on it.")


def run(args: Namespace) -> None:
    if args.out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out is {args.out}: give a name that ends in .yaml.")
    if args.out.exists() and not args.force:
        raise InputError(f"{args.out} exists already. Choose another name, or pass --force.")
    if args.auto:
        if args.unit or args.focal_px or args.intrinsics or args.lens:
            raise InputError("--unit, --focal-px, --intrinsics and --lens do not go with --auto.")
        _auto(args)
        return _say_written(args.out)
    if args.length or args.ignore or args.adult_m is not None:
        raise InputError("--length, --ignore and --adult-m are for --auto.")
    args.picture = Path(args.picture)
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
    _say_written(args.out)
