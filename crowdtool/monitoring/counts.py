"""A user's own counts of a site's zones, and the monitor's readings at the same moments."""

import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crowdtool.errors import InputError, did_you_mean
from crowdtool.io.tables import as_text, numbers, read_table
from crowdtool.io.videos import decoded_frames
from crowdtool.monitoring.feeds import moments_at, recorded_moments
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.site import Site
from crowdtool.readout.intervals import Estimate

MAX_COUNTS = 10_000
NEAR_S = 0.25  # a count needs a frame this close to its time
_FOLLOW_S = 60.0  # between counts a picture is read this often, to follow the light
_FOLLOWED_S = 30 * 86_400  # so that a mistyped time is refused quickly
_ALIASES = {
    **dict.fromkeys(("time", "times", "time(s)", "time[s]", "seconds"), "time_s"),
    **dict.fromkeys(("count", "persons"), "people"),
}


class Count(NamedTuple):
    where: str  # its file and line
    time_s: float
    zone: str
    people: float


def _zone(where: str, cell: str, site: Site) -> str:
    alike = [n for n in site.zones if cell.casefold() in (n.casefold(), as_text(n).casefold())]
    if cell in site.zones or len(alike) == 1:
        return cell if cell in site.zones else alike[0]
    raise InputError(f"{where}: there is no zone '{cell[:60]}'. {did_you_mean(cell, site.zones)}")


def _amount(where: str, row: dict[str, str], column: str) -> float:
    if column == "time_s" and re.fullmatch(r"\d+:\d\d:\d\d([.,]\d+)?", row[column]):
        return float(np.polyval([float(n) for n in row[column].replace(",", ".").split(":")], 60))
    [value] = numbers(where, row, [column])
    if not 0 <= value < 1e15 or (column == "frame" and value % 1):
        kind = "whole number" if column == "frame" else "number"
        raise InputError(f"{where}: expected a {kind} from 0 up in the column {column}.")
    return value


def _frame_times_s(frames: Sequence[Count], site: Site) -> list[float]:
    """Of counts whose `time_s` is still the number of a frame of the first camera."""
    name, mounted = next(iter(site.cameras.items()))
    if mounted.fps is not None:
        return [count.time_s / mounted.fps for count in frames]
    last = max(frames, key=lambda count: count.time_s)
    video = islice(decoded_frames(Path(str(mounted.source))), int(last.time_s) + 1)
    if len(times_s := [frame.time_s for frame in video]) <= last.time_s:
        raise InputError(f"{last.where}: the last frame of '{name}' is {len(times_s) - 1}.")
    return [times_s[int(count.time_s)] for count in frames]


def read_counts(path: Path, site: Site) -> list[Count]:
    """From a table of `time_s` or `frame`, `zone` and `people`. An empty count is left out."""
    table = read_table(path, "table of counts", ("zone", "people"), _ALIASES)
    if len(rows := list(islice((r for r in table if r[1]["people"]), MAX_COUNTS + 1))) > MAX_COUNTS:
        raise InputError(f"{path}: it is over the limit of {MAX_COUNTS:,} counts.")
    if not rows:
        raise InputError(f"{path}: it holds no counts.")
    if not (clock := next((name for name in ("time_s", "frame") if name in rows[0][1]), None)):
        raise InputError(f"{path}: add the column time_s or frame, for when each was counted.")
    counts = [
        Count(at, _amount(at, row, clock), _zone(at, row["zone"], site), _amount(at, row, "people"))
        for at, row in rows
    ]
    if clock == "frame":
        counts = [c._replace(time_s=at_s) for c, at_s in zip(counts, _frame_times_s(counts, site))]
    return counts


def _raise(error: InputError) -> None:
    raise error


def _with_between(times_s: Iterable[float], site: Site) -> list[float]:
    """The recording's first picture is the reference, as it is for `crowdtool monitor`."""
    with closing(recorded_moments(site, _raise)) as moments:
        first_s = next(moments).time_s
    last_s = min(max(times_s), first_s + _FOLLOWED_S)
    return sorted({*times_s, *np.arange(first_s, last_s, _FOLLOW_S).tolist()})


def read_at(monitor: Monitor, counts: Sequence[Count]) -> list[Estimate | None]:
    """The people that it reads for each count, or None where the zone is unknown."""
    rows_at, found = dict[float, list[int]](), dict[int, Estimate | None]()
    for row, count in enumerate(counts):
        rows_at.setdefault(count.time_s, []).append(row)
    seen = dict[tuple[str, float], Count]()
    times_s = _with_between(rows_at, monitor.site)
    for moment in moments_at(monitor.site, times_s, _raise):
        taken_s = min(moment.taken_s.values(), key=lambda s: abs(s - moment.time_s), default=None)
        if taken_s is None and moment.time_s not in rows_at:
            continue
        zones = monitor.read(moment).zones
        for row in rows_at.get(moment.time_s, ()):
            count, zone = counts[row], zones[counts[row].zone]
            if taken_s is None or abs(taken_s - count.time_s) > NEAR_S:
                raise InputError(
                    f"{count.where}: the recording has no usable frame at {count.time_s:g} s."
                )
            # A count that is there twice would vouch for itself when it is left out.
            if (first := seen.setdefault((count.zone, taken_s), count)) is not count:
                raise InputError(f"{count.where} counts the zone and frame of {first.where} again.")
            bounds = (zone[f"people{end}"] for end in ("", "_low", "_high"))
            found[row] = None if zone["people"] is None else Estimate(*bounds)
    return [found[row] for row in range(len(counts))]
