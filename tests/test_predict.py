"""The packaged models, as users call them."""

import csv
import json
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image
from scipy.spatial import KDTree

from crowdtool import CrowdInferencer
from crowdtool.apis import runtimes
from crowdtool.apis.outputs import sentence
from crowdtool.datasets import RenderedImages, RenderedRigs, ShanghaiTech
from crowdtool.errors import InputError
from crowdtool.evaluation.matching import match_nearest
from crowdtool.geometry.camera_file import described
from crowdtool.io.images import as_rgb, read_image
from crowdtool.readout import images


@pytest.fixture(scope="module")
def gauge():
    return CrowdInferencer()


@pytest.fixture(scope="module")
def crowd():
    changes = dict(people=(30, 30), size=(256, 384), distance_m=(12, 12), pitch_deg=(30, 30))
    return RenderedImages("tiny", seed=7, changes=changes, split="test")[0]


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A folder with a rig file and one image per camera, and the truth."""
    changes = {"people": (9, 9), "size": (288, 384), "places": "plaza", "pitch_deg": (25, 25)}
    sample = RenderedRigs(
        "rig_tiny", 7, changes, split="test", views=4, min_side_m=0, margin_m=1, hidden=True
    )[0]
    folder, cameras = tmp_path_factory.mktemp("rig"), {}
    for name, view in zip(["north", "Süd", "3", "four"], sample.views):
        Image.fromarray(view.image).save(folder / f"{name}.png")
        (fx, _, cx), (_, fy, cy), _ = view.camera.intrinsics.tolist()
        cameras[name] = dict(width=384, height=288, fx=fx, fy=fy, cx=cx - 0.5, cy=cy - 0.5)
        cameras[name] |= dict(
            rvec=cv2.Rodrigues(view.camera.rotation)[0].ravel().tolist(),
            tvec=view.camera.translation_m.tolist(),
        )
        cameras[name]["distortion"] = [float(getattr(view.camera.lens, "k1", 0)), 0, 0, 0]
    ground = dict(x_m=[-12, sample.ground.extent[1]], y_m=[0, sample.ground.extent[0]])
    (folder / "rig.yaml").write_text(yaml.safe_dump(dict(ground=ground, cameras=cameras)))
    return folder, sample.people


def test_it_counts_finds_and_weighs_simulated_crowds(gauge):
    samples = list(
        RenderedImages(
            "demo", 7, dict(scenes=(0, 0, 10), frames_per_scene=1), split="test", sizes=True
        )
    )
    results, truths = gauge(samples), [sample.people for sample in samples]
    heads = sum(people.count for people in truths)
    assert sum(abs(r.count - p.count) for r, p in zip(results, truths)) < 0.12 * heads
    litres = np.array(
        [(r.mass_kg, p.body_volume_l[p.head_visible].sum()) for r, p in zip(results, truths)]
    )
    assert np.abs(np.diff(litres)).sum() < 0.18 * litres[:, 1].sum()
    pairs = (
        match_nearest(p.weighted_points("count")[0], r.points, 4) for r, p in zip(results, truths)
    )
    assert sum(len(distances) for _, distances in pairs) > 0.72 * heads
    for found in results:
        assert found.count_interval[0] < found.count < found.count_interval[1]
        assert found.density.sum() == pytest.approx(found.count, rel=1e-4)


def test_a_camera_file_measures_and_places_a_class_of_children(gauge, tmp_path, cli, cli_error):
    changes = dict(scenes=(0, 0, 1), frames_per_scene=1, child_share=1.0, level=True)
    [sample] = RenderedImages("demo", 7, changes, split="test", sizes=True)
    Image.fromarray(sample.image).save(image := tmp_path / "class.png")
    (camera := tmp_path / "camera.yaml").write_text(yaml.safe_dump(described(sample.camera)))
    found, own = json.loads(cli("predict", image, "--camera", camera, "--json")), sample.people
    heads = np.array([person["head_px"] for person in found["people"]])
    true, rows = match_nearest(own.head_px, heads, 4)[0].T
    people = {key: np.array([found["people"][r][key] for r in rows]) for key in found["people"][0]}
    assert len(rows) > 0.5 * own.count
    assert people["height_m"].mean() == pytest.approx(own.height_m[true].mean(), rel=0.12)
    assert np.median(np.abs(people["px_per_m"] / own.px_per_m[true] - 1)) < 0.06
    feet_px = sample.camera.project(np.pad(people["position_m"], ((0, 0), (0, 1))))[0]
    assert np.median(np.hypot(*(feet_px - own.foot_px[true]).T) / own.px_per_m[true]) < 0.3
    [without] = gauge(image)
    assert found["mass_kg"] < without.mass_kg and without.people[0]["position_m"] is None
    Image.fromarray(sample.image[:200]).save(image)
    assert "another shape" in cli_error("predict", image, "--camera", camera)


def test_a_dark_picture_is_flagged_and_not_confidently_empty(gauge, crowd):
    clear, dark = gauge([crowd.image, crowd.image // 60])
    assert clear.seen.mean() > 0.95 and dark.seen.mean() < 0.1
    assert dark.count_interval[1] > crowd.people.count
    assert "too dark" in sentence(dark.record()) and "too dark" not in sentence(clear.record())


def test_it_counts_real_crowds(gauge, real_data):
    samples = list(
        ShanghaiTech(data_root=real_data("ShanghaiTech"), part="B", split="val", share=0.25)
    )
    errors = [found.count - sample.people.count for sample, found in zip(samples, gauge(samples))]
    assert np.abs(errors).mean() == pytest.approx(9.67, abs=0.5)


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (128, 128, 128), (20, 40, 200)])
@pytest.mark.parametrize("size", [(1, 1), (720, 1280)])
def test_a_blank_image_has_no_one(gauge, colour, size):
    [found] = gauge(np.full((*size, 3), colour, np.uint8))
    assert found.count < 0.1 and found.mass_kg < 10 and len(found.points) == 0


def test_empty_places_count_under_one(gauge):
    changes = dict(empty_share=1.0, scenes=(0, 0, 8), frames_per_scene=1, size=(288, 384))
    assert max(r.count for r in gauge(list(RenderedImages("varied", 7, changes, split="test")))) < 1


def test_every_lossless_copy_gives_the_same_answer(gauge, crowd, tmp_path):
    image, picture = crowd.image, Image.fromarray(crowd.image)
    picture.save(tmp_path / "plain é.PNG")
    picture.convert("RGBA").save(tmp_path / "alpha.png")
    picture.convert("CMYK").save(tmp_path / "cmyk.tif")
    cv2.imwrite(str(tmp_path / "deep.png"), image[..., ::-1].astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "deep.tif"), image[..., ::-1].astype(np.uint16) * 257)
    for orientation, turn in ((6, Image.Transpose.ROTATE_90), (2, Image.Transpose.FLIP_LEFT_RIGHT)):
        (exif := Image.Exif())[274] = orientation
        for suffix in ("png", "tif"):
            picture.transpose(turn).save(tmp_path / f"turned{orientation}.{suffix}", exif=exif)
    arrays = [
        image,
        image.astype(np.uint16) * 257,
        image / 255,
        image.astype(float),
        image.astype(int),
        np.dstack([image, image[..., 0]]),
    ]
    results = gauge(
        [tmp_path, picture, Image.open(tmp_path / "turned6.png"), np.asfortranarray(image), *arrays]
    )
    assert len(results) == 18
    for result in results:
        assert result.count == results[0].count and np.array_equal(
            result.points, results[0].points
        ), result.source


def test_grey_equals_its_three_channel_copy_and_a_cmyk_jpeg_keeps_its_colours(crowd, tmp_path):
    grey = np.array(Image.fromarray(crowd.image).convert("L"))
    Image.fromarray(grey).save(tmp_path / "8.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "16.png")
    Image.fromarray((grey / 255).astype(np.float32)).save(tmp_path / "float.tif")
    for copy in (as_rgb(grey), as_rgb(grey[..., None]), *map(read_image, tmp_path.iterdir())):
        assert np.array_equal(copy, np.dstack([grey] * 3))
    Image.fromarray(crowd.image).convert("CMYK").save(tmp_path / "print.jpg", quality=98)
    assert np.abs(read_image(tmp_path / "print.jpg") - crowd.image.astype(int)).mean() < 2
    for bad in (
        np.zeros((3, 40, 50)),
        np.zeros((0, 5, 3)),
        -np.ones((9, 9)),
        np.full((9, 9), np.nan),
        None,
    ):
        with pytest.raises(InputError):
            as_rgb(bad)


def test_torch_and_onnx_runtime_agree(gauge, crowd):
    [ours], [theirs] = (
        gauge(crowd.image[:201, :333]),
        CrowdInferencer(runtime="torch")(crowd.image[:201, :333]),
    )
    assert gauge.runtime == "onnx"
    np.testing.assert_allclose(ours.density, theirs.density, atol=1e-4)
    np.testing.assert_allclose(ours.volume_interval_l, theirs.volume_interval_l, rtol=1e-3)


def test_no_one_is_counted_twice_at_a_seam(crowd, monkeypatch):
    inferencer, mosaic = CrowdInferencer(scale=1), np.tile(crowd.image, (3, 2, 1))[:750, :701]
    [whole] = inferencer(mosaic)
    monkeypatch.setattr(images, "WHOLE_PX", 0)
    monkeypatch.setattr(images, "TILE_PX", 160)
    [tiled] = inferencer(mosaic)
    assert (
        tiled.count == pytest.approx(whole.count, rel=0.005)
        and tiled.density.shape == whole.density.shape
    )
    assert (KDTree(whole.points).query(tiled.points)[0] > 1).sum() <= 2


def test_an_enlarged_picture_has_the_same_people(gauge, crowd):
    small, large = gauge(
        [crowd.image, cv2.resize(crowd.image, None, fx=7, fy=7, interpolation=cv2.INTER_CUBIC)]
    )
    assert large.count == pytest.approx(small.count, rel=0.15)
    heads = crowd.people.weighted_points("count")[0]
    assert len(match_nearest(heads, large.points / 7, 3)[1]) > 0.7 * len(heads)


def test_a_bad_file_is_reported_and_the_rest_go_on(crowd, tmp_path, capsys, monkeypatch, cli_error):
    from crowdtool.cli import main

    monkeypatch.chdir(tmp_path)
    for name in ("=1+1.jpg", "z.jpg"):
        Image.fromarray(crowd.image).save(name)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "z.jpg").read_bytes()[:3000])
    for name in ("._z.jpg", "notes.txt", "film.mp4"):
        (tmp_path / name).write_text("not a picture")
    assert main(["predict", ".", "--json", "--out", "out"]) == 1
    printed = capsys.readouterr()
    lines = [json.loads(line) for line in printed.out.splitlines()]
    assert [line["source"] for line in lines] == ["=1+1.jpg", "z.jpg"]
    assert (
        "cut.jpg" in printed.err and "film.mp4" in printed.err and "2 of the inputs" in printed.err
    )
    assert (tmp_path / "out/results.jsonl").read_text() == printed.out
    rows = list(csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines()))
    assert (
        rows[0]["source"] == "./=1+1.jpg" and float(rows[1]["mass_kg"]) == lines[1]["mass_kg"] > 0
    )
    assert len(list((tmp_path / "out/overlays").iterdir())) == 2
    skipped = (tmp_path / "out/skipped.txt").read_text().splitlines()
    assert [line.partition(":")[0] for line in skipped] == ["cut.jpg", "film.mp4"]
    assert "already holds results" in cli_error("predict", "z.jpg", "--out", "out")
    assert "does not exist" in cli_error("predict", "y.jpg")
    assert "Did you mean 'gauge'" in cli_error("predict", "z.jpg", "--model", "guage")
    assert "for rigs" in cli_error("predict", "z.jpg", "--model", "gauge-multiview")
    with pytest.warns(UserWarning, match="skipped"):
        assert (
            len(CrowdInferencer()(shutil.copytree(".", "../copy", ignore=lambda *_: ["out"]))) == 2
        )


def write_video(path, frames):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"FFV1"), 10, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()


def test_a_video_gives_a_result_for_every_nth_frame(gauge, crowd, tmp_path):
    write_video(path := tmp_path / "a film.avi", [crowd.image, 0 * crowd.image] * 8)
    results = gauge(path, every=5)
    assert [(r.frame, round(r.time_s, 2)) for r in results] == [
        (0, 0),
        (5, 0.5),
        (10, 1),
        (15, 1.5),
    ]
    assert results[2].count == gauge(crowd.image)[0].count and results[1].count < 1
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="damaged or cut short"):
        gauge(path, every=16)


def test_a_rig_gives_positions_and_load_on_the_ground(rig, tmp_path, cli):
    folder, truth = rig
    [line] = map(json.loads, cli("predict", folder, "--json", "--out", tmp_path).splitlines())
    assert len(match_nearest(truth.position_m[:, :2], np.array(line["points_m"]), 0.3)[1]) >= 8
    assert line["count"] == pytest.approx(9, abs=1.2) and line["mass_kg"] == pytest.approx(
        truth.volume_l, rel=0.25
    )
    maps = np.load(next((tmp_path / "maps").iterdir()))
    assert (
        0.3 < maps["seen"].mean() == pytest.approx(line["seen_share"], abs=1e-3)
        and line["seen_share"] < 1
    )
    assert np.array_equal(np.isnan(maps["kg_per_m2"]), ~maps["seen"])
    assert np.nansum(maps["kg_per_m2"]) * maps["cell_m"] ** 2 == pytest.approx(
        line["mass_kg"], rel=0.02
    )


def test_a_rig_reads_videos_and_folders_too_and_may_have_one_camera(rig, tmp_path):
    inferencer, (folder, truth) = CrowdInferencer("gauge-multiview"), rig
    [still], content = inferencer(folder), yaml.safe_load((folder / "rig.yaml").read_text())
    shutil.copy(folder / "rig.yaml", tmp_path)
    for name in content["cameras"]:
        write_video(tmp_path / f"{name}.avi", [read_image(folder / f"{name}.png")] * 2)
    assert [(r.frame, r.count) for r in inferencer(tmp_path)] == [
        (0, still.count),
        (1, still.count),
    ]
    (tmp_path / "north").mkdir()
    shutil.copy(folder / "north.png", tmp_path / "north/frame_012.png")
    with pytest.raises(InputError, match="'north' needs one folder, video or image"):
        inferencer(tmp_path)
    (tmp_path / "north.avi").unlink()
    (tmp_path / "one.yml").write_text(
        yaml.safe_dump(content | {"cameras": {"north": content["cameras"]["north"]}})
    )
    [alone] = inferencer(tmp_path / "one.yml")
    assert alone.frame == 12 and alone.seen.sum() < still.seen.sum()
    assert len(match_nearest(truth.position_m[:, :2], alone.points, 0.75)[1]) >= 5


def test_pixels_that_are_not_square_give_the_same_people(rig, tmp_path):
    inferencer, (folder, truth) = CrowdInferencer("gauge-multiview"), rig
    [square], content = inferencer(folder), yaml.safe_load((folder / "rig.yaml").read_text())
    for name, camera in content["cameras"].items():  # each column is stored twice
        camera |= dict(width=768, fx=2 * camera["fx"], cx=2 * camera["cx"] + 0.5)
        Image.fromarray(read_image(folder / f"{name}.png").repeat(2, 1)).save(
            tmp_path / f"{name}.png"
        )
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(content))
    views = []
    step = inferencer.network.test_step
    inferencer.network.test_step = lambda batch: views.extend(batch[0].views) or step(batch)
    [wide] = inferencer(tmp_path)
    for view in views:
        assert view.camera.intrinsics[0, 0] == pytest.approx(view.camera.intrinsics[1, 1], rel=0.01)
    assert len(views) == 4 and wide.count == pytest.approx(square.count, rel=0.1)
    assert len(match_nearest(truth.position_m[:, :2], wide.points, 0.3)[1]) >= 8


def test_a_rig_that_would_see_no_one_is_refused(tmp_path, cli_error):
    """A camera 1 m up looks straight down: it sees floor, but no one who stands on it."""
    (tmp_path / "rig.yaml").write_text(
        "ground: {x_m: [0, 4], y_m: [0, 4]}\ncameras:\n  low: {width: 64, height: 48, fx: 50, "
        "fy: 50, cx: 32, cy: 24, rvec: [3.1416, 0, 0], tvec: [-2, 2, 1]}\n"
    )
    Image.new("RGB", (64, 48)).save(tmp_path / "low.png")
    assert "rig.yaml" in cli_error("predict", tmp_path, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "setting, asked", [("", 0), ("0", 0), ("-2", 0), ("many", 0), ("1", 1), (" 1,4", 1)]
)
def test_any_omp_num_threads_is_understood_or_ignored(monkeypatch, setting, asked):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = runtimes.thread_count()
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert runtimes.thread_count() == (asked or cores)
    assert CrowdInferencer()(np.zeros((8, 8, 3), np.uint8))[0].count < 0.1


def test_the_command_needs_neither_torch_nor_the_network(crowd, tmp_path):
    Image.fromarray(crowd.image).save(path := tmp_path / "one.jpg")
    script = "import sys; sys.modules['torch'] = sys.modules['huggingface_hub'] = None; "
    script += "from crowdtool.cli import main; sys.exit(main())"
    done = subprocess.run(
        [sys.executable, "-c", script, "predict", path, "--out", tmp_path / "out"],
        env=os.environ | {"HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and " people (" in done.stdout, done.stderr
