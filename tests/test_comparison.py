"""`crowdtool report`, and the costs that it tabulates."""

import csv
import json

import pytest
import torch

from crowdtool.cli import main
from crowdtool.evaluation.cost import measure_cost


@pytest.fixture(scope="module")
def tested(tiny_dataset, tmp_path_factory):
    """Two seeds of one recipe, and a run with another learning rate."""
    root = tmp_path_factory.mktemp("runs")
    changes = {
        "a": "randomness.seed=0",
        "b": "randomness.seed=1",
        "fast": "optim_wrapper.optimizer.lr=0.01",
    }
    for name, change in changes.items():
        common = "--work-dir", str(root / name), "--cfg-options", f"data_root={tiny_dataset}"
        short = "train_cfg.max_epochs=1", "train_dataloader.sampler.epoch_size=4"
        config = "bayesian_volume_light_demo"
        assert not main(
            ["train", config, *common, *short, change, "model.backbone.pretrained=False"]
        )
        assert not main(["test", config, str(root / name / "best.pth"), *common])
    return root


def report_of(folder):
    return json.loads((folder / "report.json").read_text())


def rows_of(folder):
    with (folder / "tables.csv").open(encoding="utf-8") as file:
        return {(row["method"], row["measure"]): row for row in csv.DictReader(file)}


def test_seeds_are_averaged_and_other_recipes_are_not(cli, tested, tmp_path):
    cli("report", tested, tested / "a", "--out", tmp_path)
    a, b, fast = (report_of(tested / name)["metrics"]["volume/mae"] for name in ("a", "b", "fast"))
    rows = rows_of(tmp_path)
    names = (f"bayesian_volume_light_demo ({folder})" for folder in ("a", "fast"))
    seeds, other = (rows[name, "Volume MAE"] for name in names)
    assert (seeds["runs"], float(seeds["mean"])) == ("2", pytest.approx((a + b) / 2))
    assert float(seeds["std"]) == pytest.approx(abs(a - b) / 2**0.5)
    assert (float(other["mean"]), other["std"]) == (pytest.approx(fast), "")
    assert "simulated" in seeds["data"] and ("True count × mean volume", "Volume PP-MAE") in rows
    assert r"$\pm$" in (tmp_path / "tables.tex").read_text("utf-8")
    for page in (tmp_path / "tables.html", tested / "a/report.html"):
        assert "error per person" in page.read_text("utf-8")


def test_other_test_frames_get_their_own_table_and_names_stay_text(cli, tested, tmp_path):
    report = report_of(tested / "a")
    report |= {"config": r"=1|<b>&\input{x}_$.py", "frames": report["frames"][1:]}
    (tmp_path / "report.json").write_text(json.dumps(report))
    cli("report", tested / "b", tmp_path / "report.json", "--out", tmp_path)
    md, html, tex = ((tmp_path / f"tables.{k}").read_text("utf-8") for k in ("md", "html", "tex"))
    assert md.count("\n## ") == 2 and r"=1\|\<b\>" in md
    assert "<b>" not in html and r"\input" not in tex
    assert (r"'=1|<b>&\input{x}_$", "GFLOPs") in rows_of(tmp_path)


def test_bad_runs_are_named(cli_error, tmp_path):
    assert "holds no report.json" in cli_error("report", tmp_path)
    assert "does not exist" in cli_error("report", tmp_path / "absent")
    (tmp_path / "report.json").write_text("{}")
    assert "report.json: cannot read this test report (it has no entry" in cli_error(
        "report", tmp_path, "--out", tmp_path
    )
    assert not list(tmp_path.glob("tables.*"))


def test_costs_in_closed_form():
    x, kernel, tokens = torch.ones(1, 4, 10, 10), torch.ones(8, 4, 3, 3), torch.ones(1, 2, 5, 4)

    def run():
        torch.conv2d(x, kernel, padding=1).relu_().flatten().sum()
        torch.nn.functional.scaled_dot_product_attention(tokens, tokens, tokens)

    cost = measure_cost(torch.nn.Identity(), run)
    assert cost == {"flops": 2 * 800 * 36 + 2 * 2 * 2 * 25 * 4, "peak_bytes": 4 * 801}
