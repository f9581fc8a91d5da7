"""Datasets as a whole: their files, their order, and their statistics."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from crowdtool.datasets import AnthroposV, RenderedImages, RenderedRigs, SynMVCrowd
from crowdtool.errors import InputError
from crowdtool.simulation import generate, writers
from crowdtool.simulation.recipe import PRESETS, SPLITS, preset
from crowdtool.simulation.weather import sample_conditions


def files(root):
    paths = (path for path in root.rglob("*.*") if path.name != "statistics.html")
    return {path.relative_to(root): path.read_bytes() for path in paths}


def test_splits_share_no_person_or_scene(tiny_dataset):
    people, scenes = [], []
    for split in SPLITS:
        folders = {image.parents[1].name for image in AnthroposV(tiny_dataset, split=split).frames}
        labels = [path for name in folders for path in (tiny_dataset / "jsons" / name).iterdir()]
        people.append({i for path in labels for i in json.loads(path.read_text())["ids"]})
        scenes.append(folders)
    for groups in (people, scenes):
        assert all(groups) and sum(map(len, groups)) == len(set.union(*groups))


def test_written_labels_are_consistent(tiny_dataset, body):
    for path in (tiny_dataset / "jsons").rglob("*.json"):
        labels = json.loads(path.read_text())
        mask = np.array(Image.open(tiny_dataset / "masks" / path.parent.name / f"{path.stem}.png"))
        assert labels["human_num"] == len(labels["points"]) >= mask.max()
        for row, (points, parts) in enumerate(zip(labels["points"], labels["part_volumes_l"])):
            assert 1000 * np.array(points)[:, 2].sum() == pytest.approx(sum(parts), rel=1e-4)
            rows, cols = np.nonzero(mask == row + 1)
            box = [cols.min(), rows.min(), cols.max() + 1, rows.max() + 1] if len(rows) else [0] * 4
            assert labels["visible_box_px"][row] == box
        if labels["human_num"]:
            litres = body.volume_l(torch.tensor(labels["betas"]))
            np.testing.assert_allclose(litres, labels["volume_l"], rtol=1e-3)
    for sample in AnthroposV(tiny_dataset, split="train"):
        assert (sample.people.head_volume_l > 0).sum() == sample.human_num


def test_an_interrupted_simulation_is_refused_and_then_finished(
    tiny_dataset, tmp_path, monkeypatch
):
    write = writers.write_jpeg

    def fail_late(path, *picture):
        if "scene_0006" in str(path):
            raise KeyboardInterrupt
        write(path, *picture)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writers, "write_jpeg", fail_late)
        generate.simulate(preset("tiny"), tmp_path)
    with pytest.raises(InputError, match="not finished"):
        AnthroposV(tmp_path, split="train")
    assert generate.simulate(preset("tiny"), tmp_path, workers=1)
    assert files(tmp_path) == files(tiny_dataset)


def test_shards_give_the_same_files_and_the_last_writes_statistics(tiny_dataset, tmp_path, cli):
    assert "Other shards" in cli("simulate", "tiny", "--out", tmp_path, "--shard", "1/2")
    assert "complete" in cli(
        "simulate", "TINY", "--out", tmp_path, "--shard", "0/2", "--workers", 3
    )
    assert files(tmp_path) == files(tiny_dataset)
    page = (tmp_path / "statistics.html").read_text()
    counts = [json.loads(p.read_text())["human_num"] for p in (tmp_path / "jsons").rglob("*.json")]
    assert f"{np.mean(counts):.2f} ± {np.std(counts):.2f}" in page
    assert page.count("data:image/jpeg") == 21


@pytest.mark.parametrize("name", ["tiny", "rig_tiny"])
def test_shards_of_a_video_give_the_same_files(name, tmp_path):
    recipe = preset(name, fps=5.0, scenes=(1, 0, 0), frames_per_scene=4, people=(3, 6))
    generate.simulate(recipe, tmp_path / "whole")
    for shard in (2, 0, 1):
        generate.simulate(recipe, tmp_path / "parts", shard=(shard, 3), workers=1)
    assert files(tmp_path / "whole") == files(tmp_path / "parts")


def test_frames_rendered_on_demand_are_those_of_the_files(tiny_dataset, tiny_rigs):
    for stored, fresh in zip(
        AnthroposV(tiny_dataset, split="test"), RenderedImages("tiny", split="test"), strict=True
    ):
        assert np.array_equal(stored.image, fresh.image)
        np.testing.assert_equal(vars(stored.people), vars(fresh.people))
    stored, fresh = (
        SynMVCrowd(tiny_rigs, split="val", views=3)[1],
        RenderedRigs("rig_tiny", split="val", views=3)[1],
    )
    np.testing.assert_equal([v.image for v in stored.views], [v.image for v in fresh.views])
    np.testing.assert_equal(vars(stored.people), vars(fresh.people))
    with pytest.raises(InputError, match="RenderedRigs"):
        RenderedImages("rig_tiny", split="val")


def test_a_rigs_files_agree_with_its_camera_and_its_relief(tmp_path):
    recipe = preset(
        "rig_tiny", scenes=(2, 0, 0), frames_per_scene=1, places="stadium", people=(8, 8)
    )
    generate.simulate(recipe, tmp_path)
    for sample in SynMVCrowd(tmp_path, split="train", views=1, cell_m=0.05, min_side_m=0):
        (view,), heads_m, ground = sample.views, sample.people.position_m, sample.ground
        np.testing.assert_allclose(view.camera.project(heads_m)[0], view.people.head_px, atol=0.05)
        cols, rows = ground.to_cells(heads_m[:, :2]).astype(int).T
        above_m = heads_m[:, 2] - ground.elevation_m[rows, cols]
        assert np.ptp(ground.elevation_m) > 1 and (above_m > 0.2).all() and (above_m < 2.3).all()


def test_an_estimate_writes_nothing_and_is_near_the_size(tiny_dataset, tmp_path, capsys):
    recipe = replace(preset("tiny"), scenes=(40_000, 0, 0))
    assert not generate.simulate(recipe, tmp_path / "new", estimate_only=True)
    gigabytes = float(capsys.readouterr().err.split("and about ")[1].split()[0])
    per_frame = sum(map(len, files(tiny_dataset).values())) / 21
    assert 0.5 < gigabytes * 1e9 / (120_000 * per_frame) < 2 and not (tmp_path / "new").exists()


def test_the_full_size_presets_are_the_papers():
    rigs, videos = PRESETS["synmvcrowd"], PRESETS["anthropos_v"]
    assert sum(rigs.scenes) * rigs.frames_per_scene * (4 + rigs.rig.ring) == 500_000
    rng = np.random.default_rng(0)
    assert np.mean([rigs.draw_count(rng) for _ in range(5000)]) == pytest.approx(530, abs=10)
    assert (sum(videos.scenes), videos.fps, videos.size) == (768, 30, (1080, 1920))


def test_weather_and_hours_come_in_the_published_proportions():
    rng = np.random.default_rng(0)
    weather, hours = map(np.array, zip(*(sample_conditions(rng) for _ in range(8000))))
    published = dict(
        clear=56.31,
        extra_sunny=21.81,
        clouds=8.33,
        rain=4.52,
        overcast=4.45,
        foggy=3.8,
        thunder=0.77,
    )
    for name, percent in published.items():
        assert 100 * (weather == name).mean() == pytest.approx(
            percent, abs=0.25 * percent**0.5 + 0.2
        )
    np.testing.assert_allclose(
        np.histogram(hours, range(0, 25, 3))[0] / 80, [5, 5, 20, 20, 20, 20, 5, 5], atol=1.5
    )


@pytest.mark.parametrize(
    "setting, cause",
    [
        ("people=0,5001", "within 0 to 5000"),
        ("people=9", "must be a range"),
        ("peple=1,2", "Did you mean 'people'"),
        ("places=parc", "Did you mean 'park'"),
        ("size=9000,9000", "pixels"),
        ("fps=fast", "wrong type"),
        ("frames_per_scene=2.5", "whole numbers"),
        ("rig.ring=3", "Unknown recipe setting"),
        ("people=4000,5000", "no room"),
        ("bmi=30,30", "low end below"),
        ("level=maybe", "True or False"),
        ("setups=courtyard", "need a rig"),
    ],
)
def test_a_bad_recipe_is_explained(setting, cause, tmp_path, cli_error):
    assert cause in cli_error("simulate", "tiny", "--out", tmp_path, "--set", setting)


def test_other_data_is_never_overwritten(tiny_dataset, tmp_path, cli_error):
    assert "another recipe or seed" in cli_error(
        "simulate", "tiny", "--out", tiny_dataset, "--seed", 1
    )
    (tmp_path / "notes.txt").write_text("mine")
    assert "holds other files" in cli_error("simulate", "tiny", "--out", tmp_path)
    assert "Did you mean 'demo'" in cli_error("simulate", "dmeo", "--out", tmp_path / "new")
