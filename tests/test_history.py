"""The stored readings, episodes and gaps."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from footage import mounted
from shifts import GATE, MIDNIGHT_S, Shift

from crowdtool.errors import InputError
from crowdtool.monitoring.alarm_settings import Retention
from crowdtool.monitoring.folder import RunFiles, begin_live
from crowdtool.monitoring.history import History
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.recent import MOST_EVENTS, MOST_POINTS, Recent
from crowdtool.monitoring.recorder import Recorder
from crowdtool.monitoring.times import parse_time

DAY_S = 86400


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "pont à #1?" / "history.sqlite")


def story(episodes):
    def since(at_s):
        return at_s and at_s - MIDNIGHT_S

    return sorted((e["level"], e["kind"], since(e["start_s"]), since(e["end_s"])) for e in episodes)


def test_an_alarm_is_an_episode_that_stands_until_it_is_acknowledged(history):
    with Recorder(history, (shift := Shift()).site) as recorder:
        for per_m2 in (1, 3.5, 4.2, 4.8, 4.1, 3, 1):
            shift.stay(recorder, per_m2, 10)
    assert story(history.episodes()) == [
        ("alarm", "density", 22, 55),
        ("warning", "density", 12, 65),
    ]
    [alarm] = history.standing()
    assert (alarm["name"], alarm["peak"], alarm["limit"]) == ("gate", 4.8, 4)
    assert alarm["peak_s"] == MIDNIGHT_S + 30
    for who in (" ", "x" * 101, "\ud800"):
        with pytest.raises(InputError, match="who"):
            history.acknowledge(alarm["id"], who)
    for who in (" Desk\n1 ", "Desk 2"):
        assert history.acknowledge(alarm["id"], who)["acknowledged_by"] == "Desk 1"
    assert not history.standing() and history.acknowledge(10**30, "Desk 1") is None
    assert story(history.episodes(MIDNIGHT_S + 55)) == [("warning", "density", 12, 65)]
    totals = history.totals()["gate"]
    assert [totals[f"{k}_s"] for k in ("watched", "over_limit", "alarm", "warning")] == [
        70,
        30,
        33,
        20,
    ]
    assert totals["service_s"] == dict(A=0, B=20, C=0, D=20, E=30, F=0)
    assert [path.name for path in history.path.parent.iterdir()] == ["history.sqlite"]


def test_camera_faults_are_held_and_displace_no_alarm(history):
    with Recorder(history, (shift := Shift()).site) as recorder:
        shift.stay(recorder, 5, 3)
        shift.stay(recorder, 1, 6)
        shift.stay(recorder, None, 1, camera="lagging")
        shift.stay(recorder, 1, 6)
        assert not history.episodes(levels=["fault"])
        for calm_s in (1, 1, 6, 6, 6):
            shift.stay(recorder, None, 3, camera="dead", cause="Wrong password.")
            shift.stay(recorder, 1, calm_s)
    faults = history.episodes(levels=["fault"])
    assert sorted((e["name"], e["cause"]) for e in faults) == (
        [("east", "dead: Wrong password.")] * 3 + [("gate", None)] * 3
    )
    assert sorted(e["level"] for e in history.episodes(most=1)) == ["alarm", "fault", "warning"]


def test_a_kill_loses_nothing_and_the_restart_carries_on_the_alarm(history, tmp_path):
    with Recorder(history, (shift := Shift()).site, {"model": "m"}) as recorder:
        shift.stay(recorder, 5, 10)
        history.acknowledge(history.standing()[0]["id"], "Desk 1")
        # The files as a kill would leave them, with the commits still in the write-ahead log.
        history = History(shutil.copytree(history.path.parent, tmp_path / "x") / history.path.name)
    shift = Shift(MIDNIGHT_S + 60)
    Monitor.resume(shift, history.standing())
    with Recorder(history, shift.site) as recorder:
        shift.stay(recorder, None, 1, camera="starting")
        assert [(e["level"], e["acknowledged_by"]) for e in history.standing()] == [
            ("alarm", "Desk 1"),
            ("warning", None),
        ]
        shift.stay(recorder, 1, 9)
        recorder.add(shift(1, after_s=30.5))
    with Recorder(history, (shift := Shift(MIDNIGHT_S + 200)).site) as recorder:
        recorder.add(shift(1))
    assert story(history.episodes()) == [("alarm", "density", 2, 66), ("warning", "density", 0, 66)]
    gaps = [
        (g["start_s"] - MIDNIGHT_S, g["end_s"] - MIDNIGHT_S, g["cause"]) for g in history.gaps()
    ]
    assert gaps == [(10, 60, "killed"), (70, 100, "stalled"), (100.5, 200, "stopped")]
    totals = history.totals()["gate"]
    assert (totals["watched_s"], totals["unknown_s"]) == (21, 1)
    assert [run["description"] for run in history.runs(None, MIDNIGHT_S + 61)] == [
        {"model": "m"},
        {},
    ]


def test_the_episodes_of_a_zone_that_was_removed_end(history):
    for start_s, name in ((MIDNIGHT_S, "gate"), (MIDNIGHT_S + 60, "deck")):
        shift = Shift(start_s, zones={name: GATE})
        Monitor.resume(shift, history.standing())
        with Recorder(history, shift.site) as recorder:
            shift.stay(recorder, 5 if name == "gate" else 1, 3)
    assert story(history.episodes()) == [("alarm", "density", 2, 60), ("warning", "density", 0, 60)]
    assert "no longer in the site file" in history.episodes()[0]["cause"]


def three_days(history, **retention):
    """Returns the times and densities of readings that are 7 minutes apart. NaN is unseen."""
    rng, shift = np.random.default_rng(0), Shift(interval_s=421, retention=Retention(**retention))
    values = np.where(rng.random(620) < 0.1, np.nan, rng.uniform(0, 5, 620).round(3))
    with Recorder(history, shift.site) as recorder:
        recorder.db.execute("PRAGMA synchronous = OFF")
        for value in values:
            recorder.add(shift(None if np.isnan(value) else value, 421))
    return MIDNIGHT_S + 421 * np.arange(620), values


def check_totals(history, times_s, values, from_s, to_s):
    inside = (from_s <= times_s) & (times_s < to_s)
    totals, own = history.totals(from_s, to_s)["gate"], values[inside]
    peak = {"value": np.nanmax(own), "at_s": times_s[inside][np.nanargmax(own)]}
    assert totals["peaks"]["density"] == peak
    assert [totals[f"{key}_s"] for key in ("watched", "unknown", "over_limit")] == [
        421 * count for count in (len(own), np.isnan(own).sum(), (own >= 4).sum())
    ]


def test_the_totals_and_trends_of_any_period_are_those_of_its_readings(history):
    (times_s, values), rng = three_days(history, readings_days=9), np.random.default_rng(1)
    for from_s, length_s in zip(rng.choice(times_s[:-9], 40), np.geomspace(3e3, 4e5, 40)):
        check_totals(history, times_s, values, from_s - rng.integers(2), from_s + length_s)
    for points in (1, 7, 300, 10**5):
        found = history.trends(points=points)
        trend, steps = found["zones"]["gate"], times_s // found["step_s"]
        highest = [np.fmax.reduce(values[steps == step]) for step in np.unique(steps)]
        np.testing.assert_array_equal(np.array(trend["people_per_m2"], float), highest)
        assert trend["blind"] == [np.isnan(values[steps == s]).any() for s in np.unique(steps)]
        assert len(highest) <= points + 1
    assert not history.totals(0, MIDNIGHT_S) and not history.trends(times_s[9], times_s[2])["zones"]


def test_thinning_keeps_peaks_their_times_and_every_second(history):
    times_s, values = three_days(history, readings_days=1, minutes_days=2)
    with history.connect() as db:
        oldest_s = dict(db.execute("SELECT span_s, min(at_s) FROM readings GROUP BY span_s"))
    assert [round((times_s[-1] - oldest_s[s]) / DAY_S, 1) for s in (0, 60, 3600)] == [1, 2, 3]
    for from_s, to_s in ((0, 4 * DAY_S), (3600, 1.5 * DAY_S + 60), (DAY_S + 7260, 2.5 * DAY_S + 1)):
        check_totals(history, times_s, values, MIDNIGHT_S + from_s, MIDNIGHT_S + to_s)
    found = history.trends(MIDNIGHT_S + 60, MIDNIGHT_S + 120)
    assert found["step_s"] == 3600
    assert found["zones"]["gate"]["people_per_m2"] == [np.nanmax(values[:9])]
    assert min(episode["start_s"] for episode in history.episodes()) < MIDNIGHT_S + DAY_S


def test_a_clock_that_was_far_ahead_does_not_coarsen_later_readings(history):
    for start_s in (0, 900 * DAY_S, DAY_S):
        with Recorder(history, (shift := Shift(MIDNIGHT_S + start_s)).site) as recorder:
            shift.stay(recorder, 1, 2)
    assert history.totals(MIDNIGHT_S + DAY_S, MIDNIGHT_S + DAY_S + 1)["gate"]["watched_s"] == 1
    assert history.totals()["gate"]["watched_s"] == 6


def test_nothing_outlasts_keep_days(history):
    times_s, values = three_days(history, keep_days=1)
    assert history.period()[0] == MIDNIGHT_S + 2 * DAY_S
    assert not history.episodes(None, MIDNIGHT_S + 1.9 * DAY_S) and history.episodes()
    kept = times_s >= MIDNIGHT_S + 2 * DAY_S
    check_totals(history, times_s[kept], values[kept], 0, np.inf)


def test_a_live_run_sets_a_recordings_history_aside(tmp_path):
    shift, files = Shift(cameras={"east": mounted(tmp_path)}), RunFiles(tmp_path, "csv")
    with Recorder(history := History(files.history), shift.site) as recorder:
        shift.stay(recorder, 1, 3)
    assert history.period() == (0, 3) and not history.runs()[0]["dated"]
    begin_live(tmp_path, "csv")
    assert history.period() is None and not history.path.exists()
    assert History(tmp_path / "earlier/001/history.sqlite").period() == (0, 3)


@pytest.mark.parametrize("content, cause", [("text", "damaged"), ("other", "another program")])
def test_a_file_that_is_not_a_history_is_refused_and_left_alone(tmp_path, content, cause):
    path = tmp_path / "history.sqlite"
    if content == "text":
        path.write_text("time,zone\n" * 99)
    else:
        with closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE runs (a)")
    before = path.read_bytes()
    for use in (History(path).period, Recorder(History(path), Shift().site).__enter__):
        with pytest.raises(InputError, match=f"history.sqlite.*{cause}"):
            use()
    assert path.read_bytes() == before


def test_a_full_disk_is_an_error_that_loses_no_stored_reading(history):
    with Recorder(history, (shift := Shift()).site) as recorder:
        recorder.db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(InputError, match="disk is full"):
            shift.stay(recorder, 1, 600)
    assert history.totals()["gate"]["watched_s"] == shift.time_s > 0


def test_times_as_people_type_them():
    for text in ("2027-01-16T00:00Z", " 2027-01-16 01:00:00+01:00\n", "2027-01-15t19:00-0500"):
        assert parse_time(text) == MIDNIGHT_S
    for text in ("", "18:05", "01/02/2027", "0001-01-01"):
        with pytest.raises(InputError, match="not a date and time"):
            parse_time(text)


def test_starting_is_no_event_and_each_cause_of_a_fault_is_one():
    recent, shift = Recent(), Shift()
    first = shift(None, camera="starting")
    recent.add(replace(first, zones={"gate": first.zones["gate"] | {"sight_alarm": "starting"}}))
    recent.add(shift(1))
    assert not recent.events and not recent.tallies["gate"]
    assert [point["kn_per_m2"] is None for point in recent.trends["gate"]] == [True, False]
    for cause in ("Silent for 6 s.", "Silent for 12.5 s.", "Wrong password.", "Silent for 7 s."):
        recent.add(shift(None, camera="dead", cause=cause))
    assert [(e["kind"], e["state"], e["cause"]) for e in recent.events] == [
        ("camera", "dead", "Silent for 6 s."),
        ("density", "unknown", None),
        ("sight", "alarm", None),
        ("camera", "dead", "Wrong password."),
    ]


def test_recent_events_are_bounded_and_faults_displace_no_alarm():
    recent, shift = Recent(), Shift()
    for per_m2 in (1, 5, 1, 1, *[None, 1] * MOST_POINTS):
        recent.add(shift(per_m2, 6, "ok" if per_m2 else "dead"))
    found = recent.record()
    assert (len(found["events"]), len(found["trends"]["gate"])) == (MOST_EVENTS, MOST_POINTS)
    assert [(e["time_s"], e["state"]) for e in found["events"][:2]] == [(6, "alarm"), (18, "ok")]
    assert found["events"][-1]["time_s"] == shift.time_s
