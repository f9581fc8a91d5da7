"""The single-image benchmarks' readers, on real label files where there are any."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.io import loadmat, savemat

from crowdtool.bodies import load_body
from crowdtool.datasets import (
    GCC,
    JHU,
    NWPU,
    QNRF,
    UCFCC50,
    CrowdHuman,
    Mall,
    RigViews,
    SeededSampler,
    SteererProcessed,
    SynMVCrowd,
    ThreeDPW,
)
from crowdtool.errors import InputError
from crowdtool.evaluation.metrics import PersonVolumeMetric
from crowdtool.structures import CrowdSample, Prediction

SPLITS = "train", "val", "test"


def put(path, content=(40, 30)):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_bytes(content.encode())
    elif isinstance(content, dict):
        savemat(path, content)
    else:
        Image.new("L", content).save(path)


def stems(reader, root, **options):
    return [[p.stem for p in reader(data_root=root, split=s, **options).frames] for s in SPLITS]


def test_ucf_cc_50s_real_images(real_data):
    root = real_data("UCF_CC_50")
    [first], [second] = (UCFCC50(data_root=root, split="test", fold=fold) for fold in (0, 1))
    assert (first.source, first.labels.count, first.image.shape[2]) == ("1.jpg", 4633, 3)
    assert second.labels.count == len(loadmat(root / "2_ann.mat")["annPoints"])


def test_ucf_cc_50s_folds_test_every_image_once(tmp_path):
    for k in range(1, 51):
        put(tmp_path / f"{k}.jpg")
    folds = [stems(UCFCC50, tmp_path, fold=fold) for fold in range(5)]
    everyone = sorted(map(str, range(1, 51)))
    assert sorted(k for fold in folds for k in fold[2]) == everyone
    assert all(sorted(k for split in fold for k in split) == everyone for fold in folds)
    assert [len(split) for split in folds[3]] == [36, 4, 10]


def test_qnrfs_real_labels_survive_resizing(real_data, tmp_path):
    put(tmp_path / "test/img_0001.jpg", (2500, 1875))
    shutil.copy(real_data("UCF-QNRF/Test/img_0001_ann.mat"), tmp_path / "test")
    [sample] = QNRF(data_root=tmp_path, split="test", short_side=(512, 750))
    assert sample.size == (750, 1000)
    assert sample.labels.within(sample.size).count == 977
    put(tmp_path / "test/img_0002_ann.mat", {"annPoints": np.zeros((0, 0))})
    with pytest.raises(InputError, match=r"img_0002\.jpg does not exist"):
        QNRF(data_root=tmp_path, split="test")


def test_malls_real_labels(real_data):
    root = real_data("Mall/mall_dataset")
    splits = [Mall(data_root=root, split=split) for split in SPLITS]
    assert list(map(len, splits)) == [720, 80, 1200]
    counts = [d.read_labels(frame)[1] for d in splits for frame in d.frames]
    assert counts == loadmat(root / "mall_gt.mat")["count"].ravel().tolist()
    assert splits[0][3].size == (480, 640)


def test_jhus_real_list(real_data):
    assert len(JHU(data_root=real_data("JHU"), split="train")) == 2272


def test_nwpu_and_steerers_layout(tmp_path):
    for k in range(1, 14):
        put(tmp_path / f"images_part{1 + k // 7}/{k:04d}.jpg")
        put(tmp_path / f"jsons/{k:04d}.json", json.dumps({"points": [[k, 2]] * (k % 3)}))
    put(tmp_path / "train.txt", "".join(f"{k:04d} 1 2\n" for k in (*range(1, 10), 12, 13)))
    put(tmp_path / "test.txt", "0011\n")
    assert stems(SteererProcessed, tmp_path)[1:] == [["0012"], ["0011"]]
    put(tmp_path / "val.txt", "0010 0 1\n")
    assert stems(SteererProcessed, tmp_path)[1:] == [["0010"], ["0011"]]
    assert stems(NWPU, tmp_path)[1:] == [["0012"], ["0010"]]
    assert [s.labels.count for s in NWPU(data_root=tmp_path, split="train")][:3] == [1, 2, 0]


def test_gccs_points_are_rows_and_columns(tmp_path):
    lines = "4 12 0 /scene_00_1 1534540881 2\n0 3 6 scene_00_1 1534540882 0\n"
    put(tmp_path / "txt_list/cross_camera_test_list.txt", lines)
    for stem, points in (("1534540881", [[3, 35], [0, 0]]), ("1534540882", [])):
        put(tmp_path / f"scene_00_1/pngs/{stem}.png")
        info = {"location": np.array(points), "number": len(points)}
        put(tmp_path / f"scene_00_1/mats/{stem}.mat", {"image_info": info})
    two, none = GCC(data_root=tmp_path, split="test", protocol="cross_camera")
    assert (two.labels.head_px.tolist(), none.labels.count) == ([[35.5, 3.5], [0.5, 0.5]], 0)


def test_crowdhumans_real_line_and_its_volume_score(real_data, tmp_path):
    labels = json.loads(real_data("CrowdHuman/test_annotation_train.odgt").read_text())
    boxes, first = labels["gtboxes"], labels["gtboxes"][0]
    persons = sum(box["tag"] == "person" for box in boxes)
    boxes += [
        first | {"tag": "mask"},
        first | {"extra": {"ignore": 1}},
        first | {"head_attr": {"ignore": 1}},
    ]
    put(tmp_path / "annotation_val.odgt", json.dumps(labels) + "\r\n\r\n")
    put(tmp_path / f"Images/{labels['ID']}.jpg", (2048, 1356))
    [sample] = CrowdHuman(data_root=tmp_path, split="test")
    assert (sample.human_num, sample.labels.count) == (persons + 1, persons)
    assert sample.labels.head_px[0].tolist() == [1482 + 77, 380 + 89]
    assert sample.labels.box_px[0].tolist() == [[1330, 317], [1330 + 418, 317 + 1338]]
    frames = [
        CrowdSample(sample.image, human_num=people, prediction=Prediction(volume_l=litres))
        for people, litres in ((2, 120.0), (10, 800.0), (0, 5.0))
    ]
    assert PersonVolumeMetric(75.0).score(frames) == {"volume/excess": -5.0}


def test_3dpws_volume_is_that_of_its_smpl_bodies(smpl_file, tmp_path):
    betas = np.random.default_rng(0).normal(size=(2, 300))
    sequence = {
        "betas": list(betas),
        "genders": ["m", "f"],
        "poses": [np.zeros((3, 72))] * 2,
        "trans": [np.tile([x, 0.0, 5], (3, 1)) for x in (0, 4.5)],  # the second is cut off
        "campose_valid": [np.ones(3), np.array([1.0, 0, 1])],
        "cam_poses": np.tile(np.eye(4), (3, 1, 1)),
        "cam_intrinsics": np.array([[50.0, 0, 40], [0, 50, 30], [0, 0, 1]]),
    }
    put(path := tmp_path / "sequenceFiles/test/walk_00.pkl", "")
    path.write_bytes(pickle.dumps(sequence, 2))
    put(tmp_path / "imageFiles/walk_00/image_00002.jpg", (80, 60))
    options = dict(data_root=tmp_path, split="test", male=smpl_file, female=smpl_file)
    assert len(ThreeDPW(**options)) == 2
    put(tmp_path / "kept.txt", "imageFiles\\walk_00\\image_00002.jpg\n")
    [sample] = ThreeDPW(frame_list=tmp_path / "kept.txt", **options)
    litres = load_body(smpl_file).volume_l(torch.tensor(betas[:, :10])).sum().item()
    assert (sample.labels.volume_l, sample.human_num) == (pytest.approx(litres, rel=1e-4), 2)
    assert sample.labels.head_px[0, 0] == pytest.approx(40.5, abs=0.2)


def test_a_rig_reads_as_single_images(tiny_rigs):
    rigs = SynMVCrowd(tiny_rigs, split="test")
    views = RigViews(dict(type="SynMVCrowd"), tiny_rigs, "test", epoch_share=0.5)
    expected = [(view.source, view.labels.count) for rig in rigs for view in rig.views]
    assert [(view.source, view.human_num) for view in views] == expected
    assert len(SeededSampler(views)) == len(expected) // 2
    assert views.metainfo["size_bins"] == [0, 400, 700] and views.metainfo["simulated"]
