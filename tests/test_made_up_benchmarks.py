"""Readers on made-up files in each benchmark's layout. Their twins need the real data."""

import json
import os

import cv2
import numpy as np
import pytest
from scipy.io import savemat
from scipy.spatial.transform import Rotation
from test_rig_datasets import picture, via, write

from crowdtool.datasets import (
    JHU,
    PETS2009,
    QNRF,
    BeijingBRT,
    CrowdHuman,
    Mall,
    MultiviewX,
    NoPeople,
    SCUTHead,
    ShanghaiTech,
    Terrace,
    Wildtrack,
)
from crowdtool.errors import InputError
from crowdtool.geometry import Camera

SPLITS = "train", "val", "test"


def heads(count):
    return np.column_stack([np.arange(count) + 3.0, np.full(count, 20.0)])


def cell_array(structs):
    """As MATLAB stores {struct, ...}."""
    cells = np.empty((1, len(structs)), object)
    cells[0] = structs
    return cells


def test_shanghaitech(tmp_path):
    folder = tmp_path / "part_B_final/train_data"
    (folder / "ground-truth").mkdir(parents=True)
    for k in range(1, 13):
        picture(folder / f"images/IMG_{k}.jpg")
        info = cell_array([{"location": heads(k), "number": k}])
        savemat(folder / f"ground-truth/GT_IMG_{k}.mat", {"image_info": info})
    train, val = (ShanghaiTech("b", data_root=tmp_path, split=split) for split in SPLITS[:2])
    assert [sample.labels.count for sample in train] == [*range(1, 10), 11, 12]
    np.testing.assert_array_equal(val[0].labels.head_px, heads(10))
    (folder / "ground-truth/GT_IMG_2.mat").write_bytes(b"broken")
    with pytest.raises(InputError, match=r"GT_IMG_2\.mat"):
        train[1]
    (folder / "images/IMG_3.jpg").unlink()
    with pytest.raises(InputError, match=r"IMG_3\.jpg does not exist"):
        ShanghaiTech("B", data_root=tmp_path, split="train")


def test_qnrf_is_resized_with_its_labels(tmp_path):
    picture(tmp_path / "test/img_0001.jpg", (400, 200))
    savemat(tmp_path / "test/img_0001_ann.mat", {"annPoints": heads(3)})
    [sample] = QNRF(data_root=tmp_path, split="test", short_side=(50, 100))
    assert sample.size == (100, 200)
    np.testing.assert_array_equal(sample.labels.head_px, heads(3) / 2)


def test_mall(tmp_path):
    frames = cell_array([{"loc": heads(1 + n % 7)} for n in range(803)])
    savemat(tmp_path / "mall_gt.mat", {"frame": frames})
    picture(tmp_path / "frames/seq_000801.jpg")
    splits = [Mall(data_root=tmp_path, split=split) for split in SPLITS]
    assert list(map(len, splits)) == [720, 80, 3]
    np.testing.assert_array_equal(splits[2][0].labels.head_px, heads(1 + 800 % 7))


def test_jhu(tmp_path):
    write(
        tmp_path / "val/image_labels.txt",
        "\ufeffid;count\r\n7;1;street;0;0\r\n\r\n0009,0,x,0,1\r\n",
    )
    for name, rows in (("0007", "12 20 4 6 1 0\r\n"), ("0009", "")):
        picture(tmp_path / f"val/images/{name}.jpg")
        write(tmp_path / f"val/gt/{name}.txt", rows)
    one, none = JHU(data_root=tmp_path, split="val")
    assert (one.labels.head_px.tolist(), none.labels.count) == ([[12, 20]], 0)
    write(tmp_path / "val/gt/0007.txt", "12 20 4\n")
    with pytest.raises(InputError, match=r"0007\.txt, line 1"):
        JHU(data_root=tmp_path, split="val")[0]


def test_crowdhuman(tmp_path):
    person = {"tag": "person", "hbox": [10, 20, 4, 6], "fbox": [5, 18, 14, 50]}
    others = {"tag": "mask"}, {"extra": {"ignore": 1}}, {"head_attr": {"ignore": 1}}
    line = {"ID": "a,b", "gtboxes": [person, *(person | other for other in others)]}
    write(tmp_path / "annotation_val.odgt", json.dumps(line) + "\r\n\r\n")
    picture(tmp_path / "Images/a,b.jpg")
    [sample] = CrowdHuman(data_root=tmp_path, split="test")
    assert (sample.human_num, sample.labels.count) == (2, 1)
    assert sample.labels.head_px[0].tolist() == [12, 23]
    assert sample.labels.box_px[0].tolist() == [[5, 18], [19, 68]]


POSE = Camera.looking_at(np.array([3.0, -12, 5]), np.array([3.0, 4, 0]), 60, (108, 192))


def write_tsai(path, width, height):
    """With a focal length of 400 pixels."""
    angles = dict(zip(("rx", "ry", "rz"), Rotation.from_matrix(POSE.rotation).as_euler("xyz")))
    parts = {
        "Geometry": dict(width=width, height=height, dpx=0.01, dpy=0.01),
        "Intrinsic": dict(focal=4, kappa1=0, cx=180, cy=144, sx=1),
        "Extrinsic": dict(zip(("tx", "ty", "tz"), 1000 * POSE.translation_m)) | angles,
    }
    rows = (" ".join([tag, *(f'{k}="{v}"' for k, v in p.items())]) for tag, p in parts.items())
    write(path, "<Camera>" + "".join(f"<{row}/>" for row in rows) + "</Camera>")


MATRIX = np.array([[400.0, 0, 180], [0, 400, 144], [0, 0, 1]])


def write_opencv(intrinsic, extrinsic, per_m):
    rvec = cv2.Rodrigues(POSE.rotation)[0]
    for path, entries in (
        (intrinsic, {"camera_matrix": MATRIX, "distortion_coefficients": np.zeros(5)}),
        (extrinsic, {"rvec": rvec, "tvec": per_m * POSE.translation_m}),
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
        for name, values in entries.items():
            storage.write(name, values)
        storage.release()


@pytest.mark.parametrize(
    "reader, position_id, in_file_m, ours_m",
    [
        (Terrace, 30 * 9 + 5, (0.875, 0.875), (0.875, 0.875)),
        (Wildtrack, 480 * 400 + 200, (2, 1), (2, 1)),
        (MultiviewX, 1000 * 120 + 80, (2, 3), (2, 13)),
    ],
)
def test_positions_project_as_opencv_projects_them(
    tmp_path, reader, position_id, in_file_m, ours_m
):
    folder = tmp_path / "calibrations"
    for n, name in enumerate(
        ["CVLab1", "CVLab2", "CVLab3", "CVLab4", "IDIAP1", "IDIAP2", "IDIAP3"]
    ):
        write_tsai(folder / f"terrace-tsai-c{n}.xml", 360, 288)
        for kind, label, per_m in (("intrinsic_zero", name, 100), ("intrinsic", f"Camera{n}", 1)):
            files = f"{kind}/intr_{label}.xml", f"extrinsic/extr_{label}.xml"
            write_opencv(*(folder / file for file in files), per_m)
    boxes = [dict(xmin=10, ymin=20, xmax=30, ymax=80)] * 7
    write(
        tmp_path / "annotations_positions/00003000.json",
        [{"positionID": position_id, "views": boxes}],
    )
    dataset = reader(data_root=tmp_path, split="test")
    _, feet_m, _ = dataset.read_boxes(dataset.frames[0], 0)
    np.testing.assert_allclose(feet_m, [[*ours_m, 0]])
    pose = cv2.Rodrigues(POSE.rotation)[0], POSE.translation_m
    expected = cv2.projectPoints(np.array([[*in_file_m, 0.0]]), *pose, MATRIX, None)[0][0] + 0.5
    for camera in dataset.cameras:
        np.testing.assert_allclose(camera.project(feet_m)[0], expected, atol=1e-4)
    with pytest.raises(InputError, match=r"C1.00003000\.png.*does not exist"):
        dataset[0]


def test_pets(tmp_path):
    for view in (1, 2, 3):
        write_tsai(tmp_path / f"calibration/View_00{view}.xml", 768, 576)
        for time in ("13_59", "13_57"):
            frames = tmp_path / f"image_frames/Test/S1L1/{time}/View_00{view}"
            picture(frames / "frame_0000.jpg", (768, 576))
            labels = tmp_path / f"labels/Test/S1L1/{time}/via_region_data_view{view}.json"
            write(labels, via("frame_0000.jpg"))
    path = tmp_path / "labels/Ground_Plane_KeyPoint/PETS2009_GroundPlanePoint_xyzdis_Test.npy"
    path.parent.mkdir()
    np.save(path, np.array([[(77.5, 112.5, 9), (60, 100, 9)], []], object))
    first, second = PETS2009(data_root=tmp_path, split="test")
    assert (first.source, second.people.count) == ("S1L1/13_57/frame_0000", 0)
    np.testing.assert_allclose(first.people.position_m, [(0, 0, 1.75), (-7, -5, 1.75)])
    assert first.views[0].people.count == 1  # x = 700 is beyond the height, and still counts

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.save(path, np.array([Payload(), []], object))
    with pytest.raises(InputError, match="refused"):
        PETS2009(data_root=tmp_path, split="test")
    assert not (tmp_path / "ran").exists()


def test_beijing_brts_splits_share_no_image(tmp_path):
    (tmp_path / "train/ground_truth").mkdir(parents=True)
    for k in range(1, 11):
        picture(tmp_path / f"train/frame/{k:02}.jpg")
        savemat(tmp_path / f"train/ground_truth/{k:02}.mat", {"loc": heads(k)})
    train, val, test = (BeijingBRT(data_root=tmp_path, split=split) for split in SPLITS)
    counts = [[sample.labels.count for sample in split] for split in (train, val, test)]
    assert counts == [[1, 2, 5, 6, 7, 9, 10], [8], [3, 4]]
    np.testing.assert_array_equal(val[0].labels.head_px, heads(8))


def test_scut_heads_are_the_centres_of_boxes(tmp_path):
    picture(tmp_path / "JPEGImages/a.jpg")
    box = "<bndbox><xmin>2</xmin><ymin>10</ymin><xmax>8</xmax><ymax>20</ymax></bndbox>"
    write(tmp_path / "Annotations/a.xml", f"<annotation><object>{box}</object></annotation>")
    [sample] = SCUTHead(data_root=tmp_path, split="test")
    assert sample.labels.head_px.tolist() == [[5, 15]]
    with pytest.raises(InputError, match="split"):
        SCUTHead(data_root=tmp_path, split="train")


def test_photographs_without_people_need_no_labels(tmp_path):
    for name in (*(f"train/{k}.jpg" for k in range(10)), "val/a.png", "val/b.jpg"):
        picture(tmp_path / name)
    splits = [NoPeople(data_root=tmp_path, split=split) for split in SPLITS]
    assert [len(split) for split in splits] == [9, 1, 2] and splits[2][0].labels.count == 0
