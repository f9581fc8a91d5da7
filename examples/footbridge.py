"""A simulated footbridge fills up. Monitor it, and plot the true load beside the estimate."""

import csv
import sys
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from crowdtool.cli import main
from crowdtool.io.images import write_jpeg
from crowdtool.monitoring.site import read_site, within
from crowdtool.monitoring.zones import KN_PER_KG
from crowdtool.simulation.places.place import build_place
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.simulator import FrameId, Simulator

SITE = """\
name: Simulated footbridge
cameras:
  east: {source: east, fps: 1, calibration: east.yaml}
  west: {source: west, fps: 1, calibration: west.yaml}
zones:
  east half:
    corners_m: [[0, -1.5], [5, -1.5], [5, 1.5], [0, 1.5]]
    use: walkway
    max_people_per_m2: 3.5
    max_kn_per_m2: 3.5
  west half:
    corners_m: [[-5, -1.5], [0, -1.5], [0, 1.5], [-5, 1.5]]
    use: walkway
    max_people_per_m2: 3.5
    max_kn_per_m2: 3.5
"""
CAMERAS = {"east": 0, "west": 2}
MARKS_M = np.array([(x, y, 0.0) for x in (-5, -2, 2, 5) for y in (-1.5, 1.5)])


def record(folder, seconds):
    """Writes the cameras' pictures and floor marks, and returns everyone's place and weight."""
    deck = {"rig.region_m": (13.0, 4.0), "rig.scale": (1.0, 1.0), "rig.wander": 0.0}
    lens = dict(distance_m=(13.0, 14.0), pitch_deg=(28.0, 32.0), fov_deg=(42.0, 42.0))
    simulator = Simulator(
        preset("rig_packed", places="footbridge", people=(20, 240), **deck, **lens), seed=7
    )
    # The simulator would make the bridge wide enough for cameras at its sides, which we do not use.
    bridge = build_place(np.random.default_rng(1), "footbridge", 25, 2.3, np.zeros((0, 2)))
    scene = simulator.scene(0)._replace(place=bridge)
    simulator.scene, crowds = lambda number: scene, []
    for second in range(seconds):

        def arrived(at_m, share=second / (seconds - 1)):  # the east fills first
            turn = np.random.default_rng(0).random(len(at_m)) - 0.04 * at_m[:, 0]
            return turn.argsort().argsort() < share * len(at_m)

        frame = simulator.frame(FrameId("test", 0, 0), arrived)._replace(
            which=FrameId("test", 0, second)
        )
        for name, index in CAMERAS.items():
            write_jpeg(folder / name / f"{second:03d}.jpg", simulator.view(frame, index).image)
        crowds.append(frame.world.crowd.facts)
    for name, index in CAMERAS.items():
        clicks = frame.shot.cameras[index].project(MARKS_M)[0].round()
        table = np.column_stack([clicks, MARKS_M[:, :2]])
        np.savetxt(
            folder / f"{name}.csv", table, "%g", ",", header="x_px,y_px,x_m,y_m", comments=""
        )
    truth = [
        (second, *position_m[:2], kg)
        for second, crowd in enumerate(crowds)
        for position_m, kg in zip(crowd["position_m"], crowd["volume_l"])
    ]
    np.savetxt(folder / "truth.csv", truth, "%g", ",", header="time_s,x_m,y_m,kg", comments="")
    return crowds, {name: frame.shot.cameras[i].centre_m[2] for name, i in CAMERAS.items()}


def crowdtool(*args):
    if status := main([str(arg) for arg in args]):
        sys.exit(status)


def monitor(folder, heights_m):
    for name, height_m in heights_m.items():
        marks = "--points", folder / f"{name}.csv", "--height-m", round(height_m, 2)
        out = "--out", folder / f"{name}.yaml", "--force"
        crowdtool("calibrate", folder / name / "000.jpg", *marks, *out)
    (folder / "site.yaml").write_text(SITE)
    crowdtool("monitor", folder / "site.yaml", "--out", folder, "--save-frames")


def plot(folder, crowds):
    zones = read_site(folder / "site.yaml").zones
    with (folder / "readings.csv").open() as file:
        rows = list(csv.DictReader(file))
    figure = Figure(figsize=(9, 3.2), dpi=100, layout="constrained")
    for panel, (name, zone) in zip(figure.subplots(1, len(zones), sharey=True), zones.items()):
        kg = [c["volume_l"][within(zone.outline, c["position_m"])].sum() for c in crowds]
        value, low, high = (
            [float(row[f"kn_per_m2{end}"] or "nan") for row in rows if row["zone"] == name]
            for end in ("", "_low", "_high")
        )
        panel.plot(np.multiply(kg, KN_PER_KG / zone.outline.area), "k", label="True")
        panel.plot(value, label="Estimated")
        panel.fill_between(range(len(low)), low, high, alpha=0.2, label="90% interval")
        panel.axhline(zone.max_kn_per_m2, color="r", linestyle="--", label="Limit")
        panel.set(title=f"Simulated footbridge, {name}", xlabel="Seconds")
    figure.axes[0].set_ylabel("Load (kN per m²)")
    panel.legend()
    figure.savefig(folder / "load.png")
    print(f"See {folder / 'load.png'}")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="work_dirs/footbridge")
    parser.add_argument("seconds", nargs="?", type=int, default=30)
    parser.add_argument("--record-only", action="store_true", help="stop after the pictures")
    args = parser.parse_args()
    if args.seconds < 2:
        parser.error("the bridge needs at least 2 seconds to fill")
    crowds, heights_m = record(args.folder, args.seconds)
    for name, height_m in heights_m.items():
        print(f"The {name} camera is {height_m:.2f} m above the deck.")
    if not args.record_only:
        monitor(args.folder, heights_m)
        plot(args.folder, crowds)
