"""The tutorials, followed as a reader would: each file is saved, and each command is run."""

import csv
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
from toy_runs import report

from crowdtool.cli import main
from crowdtool.registry import MODELS

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?:Save this as\s+`(\S+)`[^`]*)?```(\w+)\n(.*?)```", re.DOTALL)


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(program, *args):
        if program == "python":
            monkeypatch.setattr(sys, "argv", list(args))
            runpy.run_path(str(ROOT / args[0]), run_name="__main__")
        else:
            assert program == "crowdtool" and main(args) == 0

    def follow(page):
        for name, kind, text in BLOCK.findall((ROOT / "docs" / page).read_text("utf-8")):
            if name:
                Path(name).write_text(text, "utf-8")
            elif kind == "python":
                exec(text, {})
            elif kind == "bash":
                for line in text.replace("\\\n", " ").splitlines():
                    run(*shlex.split(line))
            else:  # the start of a file that the reader is shown
                assert any(path.read_text().startswith(text) for path in Path().rglob(f"*.{kind}"))

    yield follow
    MODELS.module_dict.pop("CountErrorLoss", None)
    sys.modules.pop("count_loss", None)


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def test_the_safety_tutorial(follow, capsys):
    follow("tutorial-safety.md")
    printed = capsys.readouterr().out
    typed_m = re.findall(r"--height-m (\S+)", (ROOT / "docs/tutorial-safety.md").read_text("utf-8"))
    assert typed_m == re.findall(r"camera is (\S+) m above the deck", printed)
    errors_m = re.findall(r"Leave-one-out error: mean (\S+) m", printed)
    assert len(errors_m) == 2 and max(map(float, errors_m)) < 0.1
    truths = [int(count) for count in re.findall(r"truly (\d+)", printed)]
    filling = rows("work_dirs/bridge/filling/readings.csv")
    assert len(truths) == len(filling) == 6 and truths[0] == 0 and truths[-1] > 3.5 * 30
    # Loose, since this tests the tutorial and not the weights.
    assert float(filling[-1]["people"]) == pytest.approx(truths[-1], rel=0.5)
    for alarm in ("density_alarm", "load_alarm"):
        assert (filling[0][alarm], filling[-1][alarm]) == ("ok", "alarm")

    assert "30 June 2027, 18:05:00" in Path("work_dirs/bridge/filling/summary.html").read_text()

    dark = rows("work_dirs/bridge/blackout/readings.csv")[6:]
    assert len(dark) == 7 and dark[0]["camera_faults"].count("covered (The picture is too") == 2
    assert dark[-1]["camera_faults"].count("frozen") == 2
    for row in dark:
        assert row["people"] == ""
        assert row["density_alarm"] == row["load_alarm"] == row["sight_alarm"] == "alarm"


def test_the_research_tutorial(follow):
    follow("tutorial-research.md")
    assert len(list(Path("work_dirs/baseline/browse").iterdir())) == 4
    assert {"baseline", "with_count"} <= {row["method"] for row in rows("tables/tables.csv")}
    [log] = Path("work_dirs/with_count").rglob("scalars.json")
    assert "CountErrorLoss" in log.read_text()
    tested = {
        f["source"]: f["predicted_count"] for f in report(Path("work_dirs/with_count"))["frames"]
    }
    predicted = rows("results/results.csv")
    assert len(predicted) == 3
    for row in predicted:
        source = Path(row["source"]).relative_to("data/tiny").as_posix()
        assert float(row["count"]) == pytest.approx(tested[source], abs=0.01)
