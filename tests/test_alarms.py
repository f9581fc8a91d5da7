"""Warnings, alarms, their hold times, and the time that is left to a limit."""

import json
from dataclasses import replace

import numpy as np
import pytest
from shifts import GATE, measure

from crowdtool.errors import InputError
from crowdtool.monitoring.alarms import Alarm
from crowdtool.monitoring.forecast import Forecast
from crowdtool.monitoring.limits import ZoneLimits, unseen
from crowdtool.monitoring.site import read_site_file


def states(values, step_s=0.5, hold_s=2.0):
    """Their first letters, against a limit of 4. None is unseen."""
    alarm = Alarm(4.0, hold_s)
    return "".join(
        alarm.update(value or 0, 1.25 * (value or 0), value is not None, n * step_s)[0]
        for n, value in enumerate(values)
    )


def test_each_level_waits_for_its_hold_time_and_ends_after_five_calm_seconds():
    assert states([1] + [3.5] * 6 + [4] * 6 + [3] * 12 + [1] * 12) == (
        "o" + "ooooww" + "wwwwaa" + "a" * 10 + "ww" + "w" * 10 + "oo"
    )
    assert states([1, 5, 1], hold_s=0) == "oaa"


def test_a_spike_raises_nothing_and_a_dip_only_delays():
    assert set(states([1, 9, 9, 9, 1, 1, 1, 1] * 5)) == {"o"}
    assert states([1, 5, 5, 5, 1, 5, 5, 5, 5]) == "oooooooaa"


@pytest.mark.parametrize("step_s", [0.1, 0.3, 0.5, 0.7, 1.5, 3, 4, 60])
def test_an_alarm_comes_within_half_a_step_of_the_hold_time(step_s):
    waited_s = step_s * (states([1] + [5] * 30, step_s).index("a") - 1)
    assert abs(waited_s - 2) <= step_s / 2 + 1e-9


def test_a_zone_that_comes_into_view_at_its_limit_is_never_ok():
    assert states([5] * 5) == "wwwwa" and states([1, None, 3.5]) == "ouw"


def test_losing_sight_ends_nothing_and_the_part_that_is_seen_can_alarm():
    assert states([5, 5, None, None, 3.7, 1, None, 1, 1], step_s=6) == "waaaaaaao"
    alarm = Alarm(4.0)
    assert [alarm.update(4, 5, False, time_s) for time_s in (0, 2)] == ["unknown", "alarm"]
    assert Alarm(4.0).update(np.nan, np.nan, True, 0) == "unknown"


@pytest.mark.parametrize(
    "shares, state", [((0.8, 0.8), "unknown"), ((0.8, 0.7), "alarm"), ((0.9, 0.8), "alarm")]
)
def test_an_alarm_from_a_part_of_a_zone_ends_only_if_that_much_is_still_seen(shares, state):
    alarm = Alarm(4.0, 0)
    alarm.update(5, 6, False, 0, seen_share=0.8)
    alarm.update(5, 6, False, 1, seen_share=shares[0])
    assert [alarm.update(1, 2, False, s, seen_share=shares[1]) for s in (2, 8)] == ["alarm", state]


def test_an_alarm_outlasts_a_crowd_that_thins_only_as_the_picture_worsens():
    def last_state(value, risk):
        alarm = Alarm(4.0, 0)
        alarm.update(5, 6, True, 0, 0.05)
        return [alarm.update(value, value, True, time_s, risk) for time_s in (1, 30)][-1]

    assert [last_state(*now) for now in ((3, 0.05), (3, 0.4), (0.5, 0.4))] == ["ok", "alarm", "ok"]


@pytest.mark.parametrize(
    "limits, patch, kind, columns",
    [
        (dict(max_people_per_m2=2), 2, "density", ("alarm", "no limit")),
        (dict(max_people=40), 2, "people", ("alarm", "no limit")),
        (dict(), 5, "patch", ("alarm", "no limit")),
        (dict(max_patch_people_per_m2=3, max_kn_per_m2=5), 3, "patch", ("alarm", "ok")),
        (dict(max_kn_per_m2=1.47), 2, "load", ("ok", "alarm")),
    ],
)
def test_each_limit_alarms_by_itself(limits, patch, kind, columns):
    """Forty people of 75 kg on 20 m² weigh 1.471 kN per m²."""
    zone = replace(GATE, hold_s=0, **limits)
    found = ZoneLimits(zone).update(measure(2, patch), 0)
    assert [k for k, own in found["limits"].items() if own["state"] != "ok"] == [kind]
    assert (found["density_alarm"], found["load_alarm"], found["state"]) == (*columns, "alarm")
    stale = unseen(zone, found)
    assert stale.keys() == found.keys() and stale["people"] is None and stale["state"] == "alarm"
    assert {own["state"] for own in stale["limits"].values()} == {"alarm", "unknown"}


def forecasts(values):
    forecast = Forecast(4.0)
    return [forecast.update(value, n / 2) for n, value in enumerate(values)]


def test_a_zone_that_fills_steadily_shows_when_it_reaches_its_limit():
    left_s = forecasts(1 + 0.01 * np.arange(320))  # which is 4 after 150 s
    assert [left_s[2 * second] for second in (10, 30, 100, 149, 151)] == [None, 120, 50, 1, None]
    limits = ZoneLimits(replace(GATE, max_people=60))
    last = [limits.update(measure(1 + 0.01 * n), n / 2) for n in range(81)][-1]
    assert (last["limit_in_s"], last["limits"]["density"]["reached_in_s"]) == (60, 110)


def test_no_time_is_shown_for_a_crowd_that_stays_leaves_or_is_unseen():
    rise = np.linspace(1, 3, 120)
    assert forecasts(rise)[-1] and not forecasts([*rise, None])[-1]
    assert not any(forecasts(rise[::-1])) and not forecasts([*rise, *[3] * 32])[-1]
    assert not forecasts([*rise, *[None] * 200, 3])[-1]
    # Errors of 10% that last for seconds, for two hours.
    noise = np.convolve(np.random.default_rng(0).normal(0, 0.3, 14400), np.ones(9) / 3, "valid")
    assert np.mean([left_s is not None for left_s in forecasts(3 + noise)]) < 0.01


def site_with(tmp_path, text, zone=""):
    fields = "corners_m: [[0, 0], [2, 0], [2, 2]], use: queue, max_people_per_m2: 4"
    (path := tmp_path / "site.yaml").write_text(
        "cameras: {a: {source: film, calibration: a.yaml}}\n"
        f"zones: {{gate: {{{fields}{zone}}}, deck: {{{fields}}}}}\n{text}"
    )
    return read_site_file(path)


def test_the_site_files_settings(tmp_path):
    text = "Hold_s: 1,5\nretention: {keep_days: 7}\nreceivers:\n  desk:\n    Webhook: ${HOOK}\n"
    site = site_with(tmp_path, f"{text}    levels: Alarm, fault", ", hold_s: 0, max_people: 30")
    assert [(z.hold_s, z.max_people) for z in site.zones.values()] == [(0, 30), (1.5, None)]
    assert site.receivers["desk"].levels == ["alarm", "fault"]
    assert [site.retention.days_of(span_s) for span_s in (0, 60, 3600)] == [1, 7, 7]


@pytest.mark.parametrize(
    "receiver, cause",
    [
        ({"webhook": "http://me:hunter2@127.0.0.1/x"}, "holds a password"),
        ({"mqtt": "mqtt://:hunter2/x@127.0.0.1"}, "holds a password"),
        ({"apprise": "tgram://hunter2/1"}, "environment variable"),
        ({"webhook": "$A", "secret": "hunter2"}, "environment variable"),
        ({"webhook": "$A", "mqtt": "$B"}, "exactly one"),
        ({"webhook": "$A", "levels": ["alarms"]}, "alarm"),
    ],
)
def test_a_bad_receiver_is_refused_without_quoting_its_secret(tmp_path, receiver, cause):
    with pytest.raises(InputError, match=f"receivers.desk.*{cause}") as error:
        site_with(tmp_path, f"receivers: {json.dumps({'desk': receiver})}")
    assert "hunter2" not in str(error.value)
