"""The study of the papers' claims: fair arms, right verdicts, and tables made from the records."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from scipy import stats


@pytest.fixture
def claims(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module("claims")


def differences(one, other, path=""):
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return set() if one == other else {path}
    keys = one.keys() | other.keys()
    return set().union(*(differences(one.get(k), other.get(k), f"{path}.{k}") for k in keys))


@pytest.mark.parametrize(
    "one, other, settings",
    [
        ("parts", "head", {"head.codec.quantity"}),
        ("transport", "no_selection", {"view_neck"}),
        (
            "transport",
            "squared",
            {"head.loss.type", "head.loss.unit", "head.loss.count_weight", "image_weight"},
        ),
    ],
)
def test_arms_differ_only_in_what_is_tested(claims, one, other, settings):
    settings_of, runs = importlib.import_module("runs").settings_of, claims.read_runs(claims.STORED)
    pairs = [[settings_of(*claims.ARMS[arm][1:]) for arm in (one, other)]]
    pairs += [(a["settings"], b["settings"]) for a in runs[one] for b in runs[other]]
    for pair in pairs:
        assert differences(*pair) == {f".model.{name}" for name in settings}


@pytest.mark.parametrize("seed", range(5))
def test_the_margin_is_welchs(claims, seed):
    rng = np.random.default_rng(seed)
    ours, theirs = rng.normal(3, 2, 3), rng.normal(0, 0.5, 2 + seed)
    lead, margin, _ = claims.judge(ours, theirs)
    expected = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    assert (lead - margin, lead + margin) == pytest.approx(tuple(expected))


def test_verdicts_know_which_way_is_better(claims):
    def arm(modas, errors):
        return [{"metrics": {"ground/moda": a, "count/mae": b}} for a, b in zip(modas, errors)]

    runs = {
        "transport": arm([60, 61, 62], [20, 21, 22]),
        "squared": arm([50, 51, 52], [10, 11, 12]),
        "no_selection": arm([59, 60, 61], [30, 31, 32]),
        "parts": [],
        "head": [],
    }
    rows = [line.split(" | ")[-2:] for line in claims.verdicts_table(runs).splitlines()]
    assert rows[2] == ["", "Too few runs |"]
    assert rows[-4:] == [
        ["+10.0 ± 2.3", "Holds |"],
        ["-10.0 ± 2.3", "Does not hold |"],
        ["+1.0 ± 2.3", "Within the noise |"],
        ["+10.0 ± 2.3", "Holds |"],
    ]
    del runs["transport"][2]
    assert claims.verdicts_table(runs).count("Too few runs") == 8


def test_the_page_shows_the_stored_runs(claims):
    """After adding a record, run `python benchmarks/claims.py tables`."""
    page = claims.PAGE.read_text("utf-8")
    assert page.count("<!-- table: ") == 3
    assert claims.with_tables(page, claims.read_runs(claims.STORED)) == page
