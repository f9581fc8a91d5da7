"""Zone readings against the truth, on simulated sites or on the real Terrace.

Usage: python benchmarks/monitor.py fit|test [SITES] | terrace FOLDER

`fit` prints `floor.HIDDEN` from the sites of seed 1, and `test` scores those of seed 5. The model
was trained on seed 0, and seeds 2 to 4 validated the correction. Each site has a near and a
far zone of 3 x 5 m, six crowds, and is read by one, two and three cameras.
"""

import sys
from pathlib import Path

import numpy as np

from crowdtool.datasets import Terrace
from crowdtool.monitoring.feeds import Moment
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.run import watch
from crowdtool.monitoring.site import Site, SiteCamera, Zone, read_site, within
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.simulator import FrameId, Simulator

SHARES, RIGS = (0.1, 0.25, 0.45, 0.65, 0.85, 1.0), ((0,), (0, 2), (0, 1, 2))


def monitor_of(simulator, number, views=3):
    scene = simulator.scene(number)

    def zone(from_x, to_x):  # the first camera stands to the east
        corners_m = np.array([(from_x, -2.5), (to_x, -2.5), (to_x, 2.5), (from_x, 2.5)])
        return Zone(np.column_stack([corners_m, scene.place.elevation_m(corners_m)]), "queue", 4.0)

    cameras = {str(i): SiteCamera(camera) for i, camera in enumerate(scene.site.cameras[:views])}
    return Monitor(Site("", cameras, {"near": zone(0, 3), "far": zone(-3, 0)}))


def crowd(simulator, number, step, share, views=3):
    """Pictures and facts of a site with that share of its full crowd."""

    def shown(at_m):
        return np.random.default_rng(number).random(len(at_m)) < share

    frame = simulator.frame(FrameId("test", number, 0), shown)
    frame = frame._replace(which=FrameId("test", number, step))  # for its own noise
    return [simulator.view(frame, i).image for i in range(views)], frame.world.crowd.facts


def readings(seed, sites):
    """For each crowd and rig: its number of cameras, the truth, and what the monitor reads from."""
    simulator = Simulator(preset("rig_packed"), seed)
    for number in range(sites):
        monitor = monitor_of(simulator, number)
        [area] = monitor.areas
        for step, share in enumerate((0, *SHARES)):
            pictures, facts = crowd(simulator, number, step, share)
            moment = Moment(5.0 * step, {str(i): x for i, x in enumerate(pictures)})
            views, verdicts, *_ = monitor.cameras.check(moment)
            for rig in RIGS if share else ():
                coverages = area.coverages({n: v for n, v in verdicts.items() if int(n) in rig})
                yield len(rig), truths(monitor.site, facts), area, views, coverages


def truths(site, facts):
    """Each zone's people and kg per m²."""
    found = {}
    for name, zone in site.zones.items():
        inside = within(zone.outline, facts["position_m"])
        found[name] = np.array([inside.sum(), facts["volume_l"][inside].sum()]) / zone.outline.area
    return found


def fit(rows):
    """Least squares, with each zone's error relative to the root of its density."""
    pairs = []
    for _, true, area, views, coverages in rows:
        maps = area.maps(views, coverages, {})[0]
        for name, cells in area.cells.items():
            if cells.measure(maps.window(cells.window)).known:
                people, truth = (
                    cells.shares * maps.people[cells.window] / cells.area_m2,
                    true[name][0],
                )
                occluded = (people * maps.occlusion()[cells.window]).sum()
                pairs.append(np.array([occluded, truth - people.sum()]) / (truth + 0.3) ** 0.5)
    occluded, missed = np.transpose(pairs)
    print("HIDDEN =", round(float(occluded @ missed / (occluded @ occluded)), 4))


def score(rows):
    table = []
    for cameras, true, area, views, coverages in rows:
        for name, found in area.measure(views, coverages, {})[0].items():
            both = [list(vars(e).values()) for e in (found.people_per_m2, found.kg_per_m2)]
            table.append((cameras, name == "far", found.known, true[name], *np.transpose(both)))
    cameras, far, known, truth, value, low, high = map(np.array, zip(*table))
    print("Pairs are density / load.")
    print(
        "| Cameras | People per m² | Readings | Unknown | Mean error | Bias | Coverage "
        "| Not ok at 120% of the limit | No warning at 50% of the limit |"
    )
    for views in (1, 2, 3):
        for least, most in ((0.5, 2), (2, 4), (4, 6.01), (0.5, 5), (2, 6.01)):
            chosen = (cameras == views) & (least <= truth[:, 0]) & (truth[:, 0] < most)
            seen = chosen & known
            figures = (
                np.abs(value[seen] / truth[seen] - 1).mean(0),
                value[seen].sum(0) / truth[seen].sum(0) - 1,
                ((low <= truth) & (truth <= high))[seen].mean(0),
                ((high >= truth / 1.2) | ~known[:, None])[chosen].mean(0),
                (high < 2 * truth)[seen].mean(0),
            )
            pairs = (f"{100 * a:.0f} / {100 * b:.0f}%" for a, b in figures)
            print(
                "",
                views,
                f"{least:g} to {most:.1g}",
                chosen.sum(),
                chosen.sum() - seen.sum(),
                *pairs,
                sep=" | ",
                end=" |\n",
            )
    for views in (1, 2, 3):
        own = known & (cameras == views)
        near_bias, far_bias = (
            value[own & (far == f), 0].sum() / truth[own & (far == f), 0].sum() for f in (0, 1)
        )
        print(f"{views} cameras: far zones read {far_bias / near_bias - 1:+.1%} against near ones")


def simulated(task, sites=60):
    fit(readings(1, int(sites))) if task == "fit" else score(readings(5, int(sites)))


def terrace(root):
    """The example's zones, on the test frames."""
    site = read_site(Path(__file__).parents[1] / "examples/terrace.yaml", Path(root))
    labels = Terrace(data_root=root, split="test")
    at_m = {int(f.stem) / 25: sample.labels.position_m for f, sample in zip(labels.frames, labels)}
    truth, value, low, high = np.transpose(
        [
            [within(site.zones[name].outline, at_m[reading.time_s]).sum()]
            + [zone[f"people{end}"] for end in ("", "_low", "_high")]
            for reading in watch(Monitor(site))
            for name, zone in reading.zones.items()
            if reading.time_s in at_m and zone["people"] is not None
        ]
    )
    print(
        f"{len(truth)} readings of {truth.mean():.2f} people: "
        f"MAE {np.abs(value - truth).mean():.2f}, bias {(value - truth).mean():+.2f}, "
        f"coverage {((low <= truth) & (truth <= high)).mean():.0%}"
    )


if __name__ == "__main__":
    terrace(sys.argv[2]) if sys.argv[1] == "terrace" else simulated(*sys.argv[1:])
