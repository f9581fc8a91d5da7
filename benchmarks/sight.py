"""Whether the monitor ever says `ok` of a crowd that it cannot see, on simulated and real sites.

Usage: python benchmarks/sight.py conditions|unfamiliar|crush [SITES [SEED]] | real DATA

The guard's bounds were chosen on the sites of seed 11, and the default, seed 21, tests them.
`conditions` puts each limit at the truth / 1.25. Every second site has a reference still from
another hour and weather, and every third has a second camera under the same condition.
"""

import sys
from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
from monitor import crowd, monitor_of, truths

from crowdtool.monitoring.feeds import Moment
from crowdtool.monitoring.floor import sight_of
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.run import watch
from crowdtool.monitoring.site import SiteCamera, Zone, read_site
from crowdtool.simulation.cameras import aimed_camera
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.rendering.conditions import CONDITIONS, under_condition
from crowdtool.simulation.rendering.view import render
from crowdtool.simulation.simulator import FrameId, Simulator

rng_of = np.random.default_rng


def frame_of(simulator, number, share, shot=0):
    def shown(at_m):
        return rng_of(number).random(len(at_m)) < share

    return simulator.frame(FrameId("test", number, shot), shown)


def read(monitor, time_s, pictures):
    return monitor.read(Moment(time_s, {str(i): x for i, x in enumerate(pictures)})).zones


def framed(monitor):
    """The zones that would be known if every picture were perfect."""
    plan = np.any(
        [sight_of(c, monitor.ground, c.camera.size)[0] for c in monitor.site.cameras.values()], 0
    )
    return [name for name, own in monitor.cells.items() if own.mean(plan[own.window]) >= 0.99]


def table(heading, rows):
    print(f"| {heading} |")
    for name, columns in rows.items():
        shares = (f"{100 * share:.1f}%" for share in np.mean(columns, 0))
        print("", name, len(columns), *shares, sep=" | ", end=" |\n", flush=True)


def conditions(simulator, sites):
    spoilt, sound = defaultdict(list), defaultdict(list)
    for number in range(sites):
        views, share = 1 + (number % 3 == 2), rng_of([number, 1]).choice([0.15, 0.3, 0.5, 0.75, 1])
        site = monitor_of(simulator, number, views).site
        pictures, facts = crowd(simulator, number, 1, share, views)
        true = {name: truth[0] for name, truth in truths(site, facts).items()}
        limits = {name: max(truth / 1.25, 0.01) for name, truth in true.items()}
        zones = {
            n: replace(zone, max_people_per_m2=limits[n], hold_s=0)
            for n, zone in site.zones.items()
        }
        monitor, empty = (
            Monitor(replace(site, zones=zones)),
            frame_of(simulator, number, 0, number % 2),
        )
        for name in monitor.cameras.sights:
            monitor.cameras.refer_to(name, simulator.view(empty, int(name)).image, name)
        names, fresh = framed(monitor), deepcopy((monitor.cameras.sights, monitor.alarms))
        before = read(monitor, 0, pictures)
        running = deepcopy((monitor.cameras.sights, monitor.alarms))
        few = crowd(simulator, number, 2, 0.05, views)[0]
        for index, (kind, condition) in enumerate(CONDITIONS.items()):
            severity = rng_of([number, index]).random()

            def story(state, times_s, shown, key=(number, index), kind=kind, severity=severity):
                monitor.cameras.sights, monitor.alarms = deepcopy(state)  # noqa: B023
                for time_s in times_s:
                    seen = [
                        under_condition(x, kind, severity, rng_of([*key, i]), rng_of(time_s))
                        for i, x in enumerate(shown)
                    ]
                    zones = read(monitor, time_s, seen)  # noqa: B023
                return zones

            first = story(fresh, [0], pictures)
            if condition.sound:
                for zones in (first, story(fresh, [0], few)):
                    sound[kind] += [[zones[name]["people"] is None] for name in names]
                continue
            later = story(running, [1, 7], pictures)
            for name in (name for name in names if true[name] >= 0.5):
                cleared = before[name]["density_alarm"] == "alarm" != later[name]["density_alarm"]
                row = first[name]["people"] is None, first[name]["density_alarm"] == "ok", cleared
                spoilt[kind].append(row)
    for heading, rows in (("Unknown | ok | Alarm cleared", spoilt), ("Unknown", sound)):
        table(f"Condition | Readings | {heading}", rows | {"all": sum(rows.values(), [])})  # noqa: RUF017


# Distance in m, pitch in degrees and pixels per metre; then how far people walk between the views.
UNFAMILIAR = {
    "12 m, as in training": (12, 30, 35, None),
    "30 m": (30, 30, 35, None),
    "40 m": (40, 30, 35, None),
    "60 m": (60, 25, 35, None),
    "From overhead": (12, 85, 35, None),
    "7 degrees down": (12, 7, 35, None),
    "18 pixels per metre": (12, 30, 18, None),
    "Two cameras in step": (12, 35, 35, 0.0),
    "Two cameras 0.2 s apart": (12, 35, 35, 0.26),
    "Two cameras 0.5 s apart": (12, 35, 35, 0.65),
}


def unfamiliar(simulator, sites):
    """The monitor is not told of the delay."""
    rows = defaultdict(list)
    for number in range(sites):
        site, share = monitor_of(simulator, number).site, (0.15, 0.35, 0.75)[number % 3]
        frames = [frame_of(simulator, number, own) for own in (0, share)]
        true, sensor = truths(site, frames[1].world.crowd.facts), frames[1].shot.sensors[0]
        for kind, (distance_m, pitch_deg, px_per_m, walked_m) in UNFAMILIAR.items():
            optics = pitch_deg, 2 * np.degrees(np.arctan(176 / px_per_m / distance_m)), (352, 448)
            aim_m, turn = np.array([0, 0, 1.0]), 1.6 + 1.5 * (number % 2)
            poses = [(number, 0)] + [(number + turn, walked_m)] * (walked_m is not None)
            cameras = [aimed_camera(aim_m, distance_m, at, *optics) for at, _ in poses]
            # A camera that steps back sees what it would if everyone had walked on.
            late = [aimed_camera(aim_m - (m, 0, 0), distance_m, at, *optics) for at, m in poses]
            empty, full = ([render(f.world, c, sensor, 2, rng_of(0)) for c in late] for f in frames)
            if any(_share_in_sight(view) < 0.9 for view in full):
                continue  # a building is in the way, which only `blind_m` could tell it
            mounted = {str(i): SiteCamera(camera) for i, camera in enumerate(cameras)}
            monitor = Monitor(replace(site, cameras=mounted))
            read(monitor, 0, [view.image for view in empty])
            for name, zone in read(monitor, 9, [view.image for view in full]).items():
                if (truth := true[name][0]) >= 0.5:
                    value, low, high = (
                        zone[f"people_per_m2{end}"] for end in ("", "_low", "_high")
                    )
                    held = value is None or low <= truth <= high
                    rows[kind].append((value is None, held, value is not None and high < truth))
    table("View | Readings | Unknown | Unknown or holding the truth | Below the truth", rows)


def _share_in_sight(view):
    return (view.visible_box_px[:, 3] > 0).mean()


def crush(simulator, sites):
    """One zone of 20 x 20 m with a limit of 4 per m², whose mean density is always far below it."""
    rows = defaultdict(list)
    for number in range(sites):
        site = monitor_of(simulator, number, 2).site
        corners_m = np.array([(-10, -10), (10, -10), (10, 10), (-10, 10)], float)
        level_m = simulator.scene(number).place.elevation_m(corners_m / 3)
        zone = Zone(np.column_stack([corners_m, 3 * level_m - 2 * level_m.mean()]), "queue", 4.0)
        monitor = Monitor(replace(site, zones={"all": replace(zone, hold_s=0)}))
        for step, share in enumerate((0, 0.3, 0.5, 0.7, 0.85, 1)):
            pictures, facts = crowd(simulator, number, step, share, 2)
            state = read(monitor, 10 * step, pictures)["all"]["density_alarm"]
            centres_m = np.mgrid[-3:3:0.1, -3:3:0.1].reshape(2, -1).T
            inside = np.abs(centres_m[:, None] - facts["position_m"][:, :2]).max(2) < 1
            worst = inside.sum(1).max() / 4
            band = int(np.digitize(worst, [3, 4, 5]))
            rows[("Under 3", "3 to 4", "4 to 5", "5 and over")[band]].append(
                [state == own for own in ("alarm", "warning", "ok")]
            )
    table("Worst 2 x 2 m, people per m² | Readings | Alarm | Warning | ok", rows)


def real(data):
    rows, examples = {}, Path(__file__).parents[1] / "examples"
    for name, folder in (("terrace", "EPFL_Terrace"), ("pets2009", "PETS2009")):
        site = read_site(examples / f"{name}.yaml", Path(data, folder))
        alone = {f"{name}, {n} alone": {n: camera} for n, camera in site.cameras.items()}
        for title, cameras in ({name: site.cameras} | (alone if len(alone) > 1 else {})).items():
            monitor = Monitor(replace(site, cameras=cameras))
            if names := framed(monitor):
                rows[title] = [
                    (reading.zones[n]["people"] is None, set(reading.cameras.values()) != {"ok"})
                    for reading in watch(monitor)
                    for n in names
                ]
    table("Recording | Readings | Unknown | With a camera fault", rows)


def simulated(task, sites=60, seed=21):
    run = {"conditions": conditions, "unfamiliar": unfamiliar, "crush": crush}[task]
    run(Simulator(preset("rig_packed"), int(seed)), int(sites))


if __name__ == "__main__":
    real(sys.argv[2]) if sys.argv[1] == "real" else simulated(*sys.argv[1:])
