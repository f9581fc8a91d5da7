import json

import cv2
import h5py
import numpy as np
import pytest
from PIL import Image

from crowdtool.datasets import (
    CVCS,
    CityStreet,
    MultiviewX,
    OwnRig,
    SynMVCrowd,
    Terrace,
    Wildtrack,
)
from crowdtool.datasets.sampler import Draw
from crowdtool.datasets.transforms import EachView, RandomGroundFlip
from crowdtool.errors import InputError
from crowdtool.geometry import Camera


def picture(path, size=(192, 108)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size).save(path)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())


@pytest.mark.parametrize(
    ("reader", "folder", "splits", "limit_px"),
    [
        (Terrace, "EPFL_Terrace", dict(train=77, val=21, test=95), 4.1),
        (Wildtrack, "Wildtrack", dict(train=1, test=40), 11),
        (MultiviewX, "MultiviewX", dict(train=1), 7),
    ],
)
def test_real_positions_project_onto_their_boxes(real_data, reader, folder, splits, limit_px):
    datasets = [reader(data_root=real_data(folder), split=split) for split in splits]
    assert list(map(len, datasets)) == list(splits.values())
    for view, camera in enumerate((first := datasets[0]).cameras):
        labels = [first.read_boxes(frame, view)[1:] for d in datasets for frame in d.frames]
        feet_m, boxes = map(np.concatenate, zip(*labels))
        pixels, depth_m = camera.project(feet_m)
        errors = np.hypot(pixels[:, 0] - boxes[:, [0, 2]].mean(1), pixels[:, 1] - boxes[:, 3])
        # A person leans in the image, so a box's centre is to one side of the feet, but its
        # bottom is not. The lean is greatest where boxes leave the frame.
        assert np.median(np.abs(pixels[:, 1] - boxes[:, 3])) < 1
        errors = errors[((boxes > 0) & (boxes < camera.size[::-1] * 2)).all(1)]
        assert round(np.median(errors), 1 if limit_px % 1 else 0) <= limit_px
        assert np.median(depth_m) > 0 and camera.centre_m[2] > 1 and camera.pitch_deg < 0
        assert np.linalg.det(camera.rotation) == pytest.approx(1)
        assert first.ground.contains(feet_m[:, :2]).all()


def test_terrace_samples_and_their_augmentation(real_data):
    sample = Terrace(data_root=real_data("EPFL_Terrace"), split="test", max_side=180)[20]
    assert (sample.ground.size, [view.size for view in sample.views]) == (
        (110, 75),
        [(144, 180)] * 4,
    )
    before = [camera.project(sample.people.position_m)[0] for camera in sample.cameras]
    for seed in range(8):
        rng = np.random.default_rng(seed)
        moved = RandomGroundFlip()(
            EachView([dict(type="RandomFlip", probability=1)])(sample, rng), rng
        )
        after = [camera.project(moved.people.position_m)[0] for camera in moved.cameras]
        np.testing.assert_allclose(
            after, np.multiply(before, (-1, 1)) + np.array([180, 0]), atol=1e-6
        )
        assert moved.ground.contains(moved.people.position_m[:, :2]).all()


HEADS_M = np.array([[-1190.0, 2530, 31.2], [-1170, 2520, 31.0], [-1180, 2540, 31.1]])


def gta_view(view, pitch_deg):
    """One view's JSON, typed from the format's description. View k misses person k % 3."""
    centre_m = HEADS_M[0] + 60 * np.array(
        [np.cos(view), np.sin(view), np.tan(np.radians(-pitch_deg))]
    )
    pose = Camera.looking_at(centre_m, HEADS_M[0], 40, (1080, 1920))
    rvec, lens = cv2.Rodrigues(pose.rotation)[0].ravel(), np.array([0.05, 0, 0, 0, 0])
    pixels = cv2.projectPoints(HEADS_M, rvec, pose.translation_m, pose.intrinsics, lens)[0][:, 0]
    return {
        "image_info": [
            {"idx": 7 + k, "world": list(world), "pixel": None if k == view % 3 else [y, x]}
            for k, (world, (x, y)) in enumerate(zip(HEADS_M, pixels))
        ],
        "cameraMatrix": (pose.intrinsics / [[1920], [1080], [1]]).tolist(),
        "distCoeffs": lens.tolist(),
        "rvec": rvec.tolist(),
        "tvec": pose.translation_m.tolist(),
        "wld_map_paras": [1, 5, 20, 20, 160, 135, 0.1, 31.1, -1230.5, 2480.0],
        "weather": "CLEAR",
    }


@pytest.fixture
def synmvcrowd(tmp_path):
    for frame in (2, 10):
        for view, pitch_deg in enumerate((-20, -45, -45, -70, -25, -25)):
            picture(tmp_path / f"test/scene_78/{frame}/jpgs/{view}.jpg")
            write(tmp_path / f"test/scene_78/{frame}/jsons/{view}.json", gta_view(view, pitch_deg))
    return tmp_path


def test_synmvcrowd_geometry(synmvcrowd):
    dataset = SynMVCrowd(synmvcrowd, split="test")
    sample = dataset[1]
    assert (sample.source, sample.ground.size) == ("test/scene_78/10", (650, 550))
    assert sample.ground.to_cells(sample.people.position_m[0, :2]).tolist() == [227.5, 275]
    assert sample.people.position_m[2, 2] == pytest.approx(1.75) and sample.people.volume_l is None
    for k, view in enumerate(sample.views):
        expected = view.camera.project(np.delete(sample.people.position_m, k % 3, 0))[0]
        np.testing.assert_allclose(view.people.head_px, expected, atol=1e-5)


def test_the_truth_follows_the_drawn_views(synmvcrowd):
    def names(sample):
        return [int(view.source[-5]) for view in sample.views]

    one, two = (SynMVCrowd(synmvcrowd, split="test", views=n, draws=5) for n in (1, 2))
    assert len(two) == 10 and len({tuple(names(sample)) for sample in two}) > 3
    for index, sample in enumerate(two):
        assert names(two[index]) == names(sample) and names(one[index]) == names(sample)[:1]
        assert sample.people.count == (2 if len({k % 3 for k in names(sample)}) == 1 else 3)
    varying = SynMVCrowd(synmvcrowd, split="test", views=(2, 4))
    assert {len(varying[Draw(0, seed)].views) for seed in range(20)} == {2, 3, 4}
    assert sorted(
        names(SynMVCrowd(synmvcrowd, split="test", views=4, pitch_deg=(-60, -30))[0])
    ) == [1, 1, 2, 2]
    write(synmvcrowd / "test/scene_78/2/jpgs/3.jpg", "broken")
    assert sorted(names(SynMVCrowd(synmvcrowd, split="test", views=5)[0])) == [0, 1, 2, 4, 5]
    with pytest.raises(InputError, match="5 usable views, not 6"):
        SynMVCrowd(synmvcrowd, split="test", views=6)[0]


@pytest.mark.parametrize("nesting", [1, 2])
def test_cvcs(tmp_path, nesting):
    labels = tmp_path.joinpath("labels", *["100frames_labels_reproduce_640_480_CVCS"] * nesting)
    view = gta_view(0, -40)
    view["image_info"][1]["world"] = None
    for scene in ("val/scene_01", "train/scene_02", "train/scene_03"):
        picture(tmp_path / "images"[: 6 * (nesting - 1)] / scene / "0/jpgs/0.jpg")
        write(labels / scene / "0/json_paras/0.json", view)
    for split, scene in (("test", "scene_01"), ("train", "scene_02"), ("val", "scene_03")):
        (sample,) = CVCS(tmp_path, split=split)
        assert scene in sample.source and (sample.people.count, sample.views[0].people.count) == (
            1,
            2,
        )


def via(name):
    points = [dict(cx=700, cy=100), dict(cx=None, cy=None)]
    return {name: {"regions": {str(k): {"shape_attributes": p} for k, p in enumerate(points)}}}


def test_citystreet(tmp_path):
    for view, camera in enumerate((1, 3, 4), start=1):
        for frame in (1234, 1236, 1237):
            picture(tmp_path / f"image_frames/camera{camera}/frame_{frame}.jpg", (676, 380))
        write(tmp_path / f"labels/via_region_data_view{view}.json", via("frame_1236.jpg"))
    with h5py.File(tmp_path / "labels/Street_groundplane_pmap.h5", "w") as file:
        file["v_pmap_GP"] = [
            [1234, 0, 1, 1, 1700],
            [1236, 0, 300, 400, 1750],
            [1236, 1, 0.5, 767.5, 1600],
        ]
    (sample,) = CityStreet("opencv", data_root=tmp_path, split="test")
    assert (
        sample.ground.size == (384, 320)
        and sample.ground.contains(sample.people.position_m[:, :2]).all()
    )
    assert sample.views[0].people.head_px.tolist() == [[175, 25]]
    released_mm = np.array([[76.25 * (300 - 281.6), 76.25 * (400 - 417.6), -1750]])
    matrix = np.array([[1243.4, 0, 1384.55], [0, 1248.9, 747.8465], [0, 0, 1]])
    pose = np.array([[-0.87303042, -1.01839521, -1.33509463], [1275.9401, 226.5247, 24230.2403]])
    expected = cv2.projectPoints(released_mm, *pose, matrix, np.array([-0.209, 0.0382, 0, 0]))[0][
        0, 0
    ]
    np.testing.assert_allclose(
        sample.cameras[0].project(sample.people.position_m[0])[0], (expected + 0.5) / 4
    )
    assert (
        CityStreet(data_root=tmp_path, split="val")[0].views[0].people is None
    )  # masked, not zero


@pytest.mark.parametrize(
    "table",
    [
        "frame,x_m,y_m\n1,2.5,3\n1,4,1\n2,1,1\n",
        '\ufeffPeople on Monday\r\n\r\n"Y_m";"Frame";X_M;note\r\n'
        "3;001;2,5;a, b\r\n;;;\r\n1;1;4;\r\n1;2;1;\r\n",
        "frame\tx_m\ty_m\n1\t2.5\t3\n\n1\t4\t1\n2\t1\t1",
    ],
)
def test_own_rig(own_rig, table):
    write(own_rig / "test/people.csv", table)
    samples = list(OwnRig(data_root=own_rig, split="test"))
    assert samples[0].people.position_m.tolist() == [[2.5, 3, 0], [4, 1, 0]]
    assert [(s.people.count, len(s.views)) for s in samples] == [(2, 2), (1, 2), (0, 1)]
    assert [view.size for view in samples[0].views] == [(54, 96), (48, 64)]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("1,2,3\n", "header"),
        ("frame,x_m,y_m\n9,2,3\n", "line 2: no camera has an image of frame 9"),
        ("frame,x_m,y_m\n1,250,300\n", "in metres"),
        ("frame,x_m,y_m\n1,2,5,3,1\n", "more cells"),
        ("frame,x_m,y_m\n1,2\n", "line 2"),
        ("frame,x_m,y_m\n1,nan,2\n", "line 2"),
    ],
)
def test_mistakes_in_the_table_are_named(own_rig, table, cause):
    write(own_rig / "test/people.csv", table)
    with pytest.raises(InputError, match=rf"people\.csv.*{cause}"):
        OwnRig(data_root=own_rig, split="test")


def test_simulated_rigs_agree_with_their_pixels(tiny_rigs):
    on_person, people = [], []
    for split in ("train", "val", "test"):
        people.append(set())
        for sample in SynMVCrowd(tiny_rigs, split=split, min_side_m=0):
            assert (
                len(sample.views) == 6
                and sample.ground.contains(sample.people.position_m[:, :2]).all()
            )
            assert (sample.people.body_volume_l > 8).all()
            for view in sample.views:
                stem = tiny_rigs / view.source.removesuffix(".jpg")
                labels = json.loads(
                    stem.parent.with_name("jsons").joinpath(stem.name + ".json").read_text()
                )
                mask = np.array(Image.open(stem.parent.with_name("masks") / f"{stem.name}.png"))
                projected = view.camera.project(sample.people.position_m)[0]
                for head in view.people.head_px:
                    assert np.linalg.norm(projected - head, axis=1).min() < 0.02
                for row, person in enumerate(labels["image_info"]):
                    people[-1].add(person["idx"])
                    if person["pixel"]:
                        on_person.append(
                            mask[int(person["pixel"][0]), int(person["pixel"][1])] == row + 1
                        )
    assert len(on_person) > 50 and np.mean(on_person) > 0.97
    assert sum(map(len, people)) == len(set.union(*people))
