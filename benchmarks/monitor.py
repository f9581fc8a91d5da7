"""Zone readings against the truth, on simulated sites or on the real Terrace.

Usage: python benchmarks/monitor.py fit|test [SITES] | terrace FOLDER

`fit` prints `floor.HIDDEN` from the sites of seed 1, and `test` scores those of seed 5. The model
was trained on seed 0, and seeds 2 to 4 validated the correction. Each site has a near and a
far zone of 3 x 5 m, six crowds, and is read by one, two and three cameras.
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from crowdtool.datasets import Terrace
from crowdtool.monitoring.floor import HIDDEN
from crowdtool.monitoring.health import Health
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.run import watch
from crowdtool.monitoring.site import Site, SiteCamera, Zone, read_site, within
from crowdtool.simulation.recipe import preset
from crowdtool.simulation.simulator import FrameId, Simulator
from crowdtool.structures import CrowdSample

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


def spoilt(picture):
    height, width = picture.shape[:2]

    def turned(degrees, zoom, shift):
        move = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
        move[0, 2] += shift * width
        return cv2.warpAffine(picture, move, (width, height), borderMode=cv2.BORDER_REFLECT)

    half = picture.copy()
    half[:, : width // 2] = 35
    return {
        "panned 2%": turned(0, 1, 0.02),
        "panned 40%": turned(0, 1, 0.4),
        "rolled 5 degrees": turned(5, 1, 0),
        "zoomed 30%": turned(0, 1.3, 0),
        "half covered": half,
        "blurred": cv2.GaussianBlur(picture, (0, 0), width / 30),
    }


def readings(seed, sites, health):
    """For each zone read: its cameras, name, true people and kg per m², cells and maps."""
    simulator = Simulator(preset("rig_packed"), seed)
    for number in range(sites):
        monitor = monitor_of(simulator, number)
        for step, share in enumerate((0, *SHARES)):
            pictures, facts = crowd(simulator, number, step, share)
            views = [monitor._view(str(i), x, 5.0 * step) for i, x in enumerate(pictures)]
            for view in views:
                health["sound", isinstance(view, str)] += 1
            for name, picture in spoilt(pictures[0]).items() if step == 3 else ():
                watched = monitor.health["0"].watched
                health[name, Health(watched, pictures[0]).check(picture, 0) != "ok"] += 1
            for rig in RIGS if share else ():
                maps = monitor.maps([views[i] for i in rig if isinstance(views[i], CrowdSample)])[0]
                for name, zone in monitor.site.zones.items():
                    inside = within(zone.outline, facts["position_m"])
                    truth = np.array([inside.sum(), facts["volume_l"][inside].sum()])
                    yield len(rig), name, truth / zone.outline.area, monitor.cells[name], maps


def fit(rows):
    """Least squares, with each zone's error relative to the root of its density."""
    pairs = []
    for _, _, (truth, _), cells, maps in rows:
        if cells.measure(maps).known:
            people = cells.shares * maps.people[cells.window] / cells.area_m2
            screened = (people * maps.screening()[cells.window]).sum()
            pairs.append(np.array([screened, truth - people.sum()]) / (truth + 0.3) ** 0.5)
    screened, missed = np.transpose(pairs)
    return round(float(screened @ missed / (screened @ screened)), 4)


def score(rows, hidden):
    table = []
    for cameras, name, truth, cells, maps in rows:
        found = cells.measure(maps.with_hidden(hidden))
        both = [list(vars(e).values()) for e in (found.people_per_m2, found.kg_per_m2)]
        table.append((cameras, name == "far", found.known, truth, *np.transpose(both)))
    cameras, far, known, truth, value, low, high = map(np.array, zip(*table))
    print("Pairs are density / load.")
    print(
        "| Cameras | People per m² | Readings | Unknown | Mean error | Bias | Coverage "
        "| 20% over: alarm or unknown | At half: neither |"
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
    rows = list(readings({"fit": 1, "test": 5}[task], int(sites), health := Counter()))
    print("HIDDEN =", hidden := fit(rows) if task == "fit" else HIDDEN)
    score(rows, hidden)
    for name in dict.fromkeys(name for name, _ in health):
        print(f"{name}: {health[name, True]} pictures rejected, {health[name, False]} accepted")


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
            if reading.time_s in at_m
        ]
    )
    print(
        f"{len(truth)} readings of {truth.mean():.2f} people: "
        f"MAE {np.abs(value - truth).mean():.2f}, bias {(value - truth).mean():+.2f}, "
        f"coverage {((low <= truth) & (truth <= high)).mean():.0%}"
    )


if __name__ == "__main__":
    terrace(sys.argv[2]) if sys.argv[1] == "terrace" else simulated(*sys.argv[1:])
