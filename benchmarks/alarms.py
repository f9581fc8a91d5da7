"""The share of readings in each state, as zones fill past their limits and empty again.

Usage: python benchmarks/alarms.py simulated [SITES [SEED]] | terrace FOLDER  [--cache FOLDER]

The rules were tried on the sites of seed 31, and the default, seed 41, tests them. Each site has
two zones of 15 m², and one, two or three cameras. Its crowd grows from 30% of the limit to 130% in
steps of 10%, and then shrinks again, with other people leaving than those who came last. The model
reads each crowd once, and that measure stands for all the readings of its step. So the hold time
cannot average an error away. `--cache` keeps the measures, for trying other rules or adding sites.
"""

import json
from argparse import ArgumentParser
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from crowdtool.datasets import Terrace
from crowdtool.io.files import write_bytes
from crowdtool.monitoring.feeds import Moment
from crowdtool.monitoring.limits import ZoneLimits
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.run import watch
from crowdtool.monitoring.site import Site, SiteCamera, Zone, read_site, within
from crowdtool.monitoring.states import ALARM, OK, UNKNOWN, WARNING
from crowdtool.monitoring.zones import KN_PER_KG, PATCH_M, Estimate, Measure
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.simulator import FrameId, Simulator

PERCENTS = (*range(30, 131, 10), *range(130, 39, -10))
LIMITS_PER_M2, RIGS = (2.0, 4.0, 3.0, 1.35), ((0,), (0, 2), (0, 1, 2))
STEP_S, INTERVAL_S = 10.0, 0.5
SHOWN, STATES = (50, 70, 90, 110, 130), (OK, WARNING, ALARM, UNKNOWN)


def tapped(monitor):
    """Each zone's measures, which grow as the monitor reads."""
    measures = {name: [] for name in monitor.alarms}
    for name, limits in monitor.alarms.items():

        def update(measure, *more, kept=measures[name], update=limits.update):
            kept.append(asdict(measure))
            return update(measure, *more)

        limits.update = update
    return measures


def worst_patch(zone, at_m):
    """The people per m² in the most crowded 2 x 2 m that lies within a rectangular zone."""
    low, high = zone.corners_m[:, :2].min(0), zone.corners_m[:, :2].max(0)
    xs, ys = (np.arange(a + PATCH_M / 2, b - PATCH_M / 2 + 0.01, 0.1) for a, b in zip(low, high))
    middles_m = np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 1, 2)
    return (np.abs(middles_m - at_m[:, :2]).max(2) < PATCH_M / 2).sum(1).max() / PATCH_M**2


def truth_of(zone, facts):
    inside, area_m2 = within(zone.outline, facts["position_m"]), zone.outline.area
    return {
        "density": inside.sum() / area_m2,
        "patch": worst_patch(zone, facts["position_m"][inside]),
        "load": float(facts["volume_l"][inside].sum()) * KN_PER_KG / area_m2,
    }


def fill_and_empty(simulator, number):
    """For each zone of a site: its corners, and the truth and measure of each crowd."""
    scene, rng, rig = simulator.scene(number), np.random.default_rng(number), RIGS[number % 3]

    def zone(from_x, to_x):
        corners_m = np.array([(from_x, -2.5), (to_x, -2.5), (to_x, 2.5), (from_x, 2.5)])
        return Zone(np.column_stack([corners_m, scene.place.elevation_m(corners_m)]), "queue", 4.0)

    zones = {"near": zone(0, 3), "far": zone(-3, 0)}
    monitor = Monitor(Site("", {str(i): SiteCamera(scene.site.cameras[i]) for i in rig}, zones))
    measures, truths = tapped(monitor), {name: [] for name in zones}
    staged = simulator._stage(number, 0)
    at_m, which = staged[0].track[0, :, :2], FrameId("test", number, 0)
    parts = [np.flatnonzero(within(own.outline, at_m)) for own in zones.values()]
    # A limit of whole tens of people makes every step exact.
    tens = min(round(1.5 * LIMITS_PER_M2[number % 4]), *(len(part) // 13 for part in parts))
    outside = np.setdiff1d(np.arange(len(at_m)), np.concatenate(parts))
    groups = [(part, 10 * tens) for part in parts]
    groups.append((outside, len(outside) * 20 * tens / sum(map(len, parts))))
    coming = [rng.permutation(people)[: round(1.3 * full)] for people, full in groups]
    going = [rng.permutation(people) for people in coming]
    simulator._stage = lambda *_: staged  # or each frame would pose everyone again
    for step, percent in enumerate((0, *PERCENTS)):
        order = coming if step <= PERCENTS.index(130) + 1 else going
        present = [own[: round(percent * full / 100)] for own, (_, full) in zip(order, groups)]
        frame = simulator.frame(which, lambda _: np.sort(np.concatenate(present)))  # noqa: B023
        frame = frame._replace(which=which._replace(frame=step))  # for its own noise
        monitor.read(Moment(STEP_S * step, {str(i): simulator.view(frame, i).image for i in rig}))
        for name, own in zones.items():
            truths[name].append(truth_of(own, frame.world.crowd.facts))
    del simulator._stage
    return [
        dict(corners_m=own.corners_m.tolist(), truths=truths[name], measures=measures[name])
        for name, own in zones.items()
        if tens
    ]


def cached(folder, name, read, *args):
    """What `read` returns, which is kept under that name if there is a `folder`."""
    if folder is None:
        return read(*args)
    if not (path := folder / f"{name}.json").exists():
        write_bytes(path, json.dumps(read(*args), default=float).encode())
    return json.loads(path.read_text())


def simulated_zones(cache, sites=8, seed=41):
    simulator = Simulator(preset("rig_packed"), int(seed))
    return [
        zone
        for number in range(int(sites))
        for zone in cached(cache, f"{seed}_{number}", fill_and_empty, simulator, number)
    ]


def measure_of(fields):
    estimates = {key: Estimate(**own) for key, own in fields.items() if isinstance(own, dict)}
    return Measure(**fields | estimates)


def replayed(found, step_s):
    """For each reading of a zone: the time, and each limit's entry with the true percentage."""
    limit = found["truths"][PERCENTS.index(100) + 1]
    zone = Zone(
        np.array(found["corners_m"]), "queue", *map(limit.get, ("density", "load", "patch"))
    )
    limits, rows = ZoneLimits(zone), []
    for step, (truth, fields) in enumerate(zip(found["truths"], found["measures"])):
        for time_s in step_s * step + np.arange(0, step_s, INTERVAL_S):
            own = limits.update(measure_of(fields), time_s)["limits"]
            rows.append(
                (time_s, {k: own[k] | {"percent": 100 * truth[k] / limit[k]} for k in limit})
            )
    return rows


def print_shares(title, percents, states):
    """Readings count for the nearest of the columns' shares, if they are within 5% of it."""
    for shown in SHOWN:
        own = [state for percent, state in zip(percents, states) if abs(percent - shown) <= 5]
        shares = (f"{own.count(state) / len(own):.1%}" if own else "" for state in STATES)
        print("", title, f"{shown}%", len(own), *shares, sep=" | ", end=" |\n")


def print_timing(runs, step_s):
    over_s = step_s * (PERCENTS.index(130) + 1)
    for kind in ("density", "load"):
        alarms = [np.array([own[kind]["state"] == ALARM for _, own in rows]) for rows in runs]
        soon = [
            own[int(over_s / INTERVAL_S) : int((over_s + 10) / INTERVAL_S)].any() for own in alarms
        ]
        starts = [(np.diff(own.astype(int)) > 0).sum() for own in alarms]
        print(
            f"{kind}: {sum(soon)} of {len(runs)} zones alarm within 10 s of reaching 130%; "
            f"at most {max(starts)} alarm episodes in a zone, and {np.mean(starts):.2f} on average"
        )


def print_forecasts(runs):
    """At the slower pace, since the faster leaves no time for a trend."""
    over_s, limit_s = (STEP_S * (PERCENTS.index(percent) + 1) for percent in (130, 100))
    forecasts = [(t, own["density"]["reached_in_s"]) for rows in runs for t, own in rows]
    filling = [(t, left_s) for t, left_s in forecasts if 10 <= limit_s - t <= 40]
    errors_s = [abs(t + left_s - limit_s) for t, left_s in filling if left_s is not None]
    emptying = [left_s is not None for t, left_s in forecasts if t >= over_s + 3 * STEP_S]
    print(
        f"\nFrom 40 to 10 s before the limit, {len(errors_s) / len(filling):.0%} "
        f"of readings give a time, with a median error of {np.median(errors_s):.0f} s. While the "
        f"zone empties, {np.mean(emptying):.1%} do."
    )


def simulated(zones):
    print(f"{len(zones)} zones")
    for step_s in (STEP_S, STEP_S / 4):
        print(f"\nThe crowd changes by 10% of the limit every {step_s:g} s.")
        print("| Limit | Truly at | Readings", *STATES, sep=" | ", end=" |\n")
        runs = [replayed(zone, step_s) for zone in zones]
        for kind in ("density", "load", "patch"):
            own = [kinds[kind] for rows in runs for _, kinds in rows]
            print_shares(kind, [x["percent"] for x in own], [x["state"] for x in own])
        print_timing(runs, step_s)
    print_forecasts([replayed(zone, STEP_S) for zone in zones])


def terrace_zones(root):
    """The example's zones, on the labelled frames."""
    site = read_site(Path(__file__).parents[1] / "examples/terrace.yaml", Path(root))
    labels = Terrace(data_root=root, split="test")
    at_m = {int(f.stem) / 25: sample.labels.position_m for f, sample in zip(labels.frames, labels)}
    measures = tapped(monitor := Monitor(site))
    times_s = [reading.time_s for reading in watch(monitor)]
    return [
        {
            "corners_m": zone.corners_m.tolist(),
            "times_s": times_s,
            "people": [
                int(within(zone.outline, at_m[t]).sum()) if t in at_m else None for t in times_s
            ],
            "measures": measures[name],
        }
        for name, zone in site.zones.items()
    ]


def terrace(zones):
    """Its zones never hold a crowd, so each is read with head counts from 3 to 8 as its limit."""
    percents, states = [], []
    for found in zones:
        zone = Zone(np.array(found["corners_m"]), "queue", 8.0)
        for most in range(3, 9):
            limits = ZoneLimits(replace(zone, max_people=most))
            for time_s, people, fields in zip(*map(found.get, ("times_s", "people", "measures"))):
                state = limits.update(measure_of(fields), time_s)["limits"]["people"]["state"]
                if people is not None:
                    percents.append(100 * people / most)
                    states.append(state)
    print("| Truly at | Readings", *STATES, sep=" | ", end=" |\n")
    for least, most in ((0, 60), (60, 74), (74, 86), (86, 120), (120, 1000)):
        own = [state for percent, state in zip(percents, states) if least < percent <= most]
        shares = (f"{own.count(state) / max(len(own), 1):.1%}" for state in STATES)
        print("", f"{least} to {most}%", len(own), *shares, sep=" | ", end=" |\n")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["simulated", "terrace"])
    parser.add_argument("values", nargs="*")
    parser.add_argument("--cache", type=Path)
    args = parser.parse_args()
    if args.task == "terrace":
        terrace(cached(args.cache, "terrace", terrace_zones, *args.values))
    else:
        simulated(simulated_zones(args.cache, *args.values))
