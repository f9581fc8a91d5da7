"""Made-up data in every reader's format, at `k` times a usual size, for `scaling.py` to time."""

import json
import pickle
from functools import partial
from itertools import product

import cv2
import h5py
import numpy as np
from scipy.io import savemat

from crowdtool import datasets

RNG = np.random.default_rng(0)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        savemat(path, content)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def lines(rows):
    return "".join(f"{row}\n" for row in rows)


def image_readers(folder, k):
    """Each lists its frames, and reads the labels of a hundredth of them."""
    heads = RNG.uniform(0, 999, (500, 2))

    def read(reader, root, **options):
        dataset = reader(data_root=root, split="test", **options)
        return [dataset.read_labels(dataset.frames[0]) for _ in range(len(dataset) // 100)]

    root, count = folder / "anthropos", 50_000 * k
    put(root / "txts/test2.txt", lines(f"s{n // 900}/img1/{n % 900:06d}.jpg" for n in range(count)))
    flags = [[0] * 22] * 5
    person = dict(out_frame_per_joint=flags, occlusion_per_joint_level=flags, human_num=5)
    put(root / "jsons/s0/0.json", json.dumps(person | {"points": RNG.random((5, 22, 3)).tolist()}))
    yield "AnthroposV", "50,000 images", lambda: read(datasets.AnthroposV, root)
    root, ids = folder / "others", range(1, 1000 * k + 1)
    for n in ids:
        for name in (
            f"part_B/test_data/images/IMG_{n}.jpg",
            f"Test/img_{n:04d}.jpg",
            f"images/{n:04d}.jpg",
        ):
            put(root / name, "")
    info = np.empty((1, 1), object)
    info[0, 0] = {"location": heads}
    put(root / "part_B/test_data/ground_truth/GT_IMG_1.mat", {"image_info": info})
    put(root / "Test/img_0001_ann.mat", {"annPoints": heads})
    put(root / "val.txt", lines(f"{n:04d} 1 2" for n in ids))
    put(root / "test.txt", lines(ids))
    put(root / "jsons/0001.json", json.dumps({"points": heads.tolist()}))
    put(root / "jhu/test/image_labels.txt", lines(f"{n:04d},500,street,0,0" for n in ids))
    put(root / "jhu/test/gt/0001.txt", lines(f"{x:.0f} {y:.0f} 9 9 1 0" for x, y in heads))
    put(root / "txt_list/test_list.txt", lines(f"4 12 0 /scene_00_0 {n} 500" for n in ids))
    put(root / "scene_00_0/mats/1.mat", {"image_info": {"location": heads}})
    box = dict(tag="person", hbox=[1, 2, 3, 4], fbox=[1, 2, 5, 9], extra={}, head_attr={})
    put(
        root / "annotation_val.odgt",
        lines(json.dumps({"ID": n, "gtboxes": [box] * 25}) for n in ids),
    )
    frames = np.empty((1, 800 + len(ids)), object)
    frames[0] = [{"loc": heads[:30]}] * frames.size
    put(root / "mall_gt.mat", {"frame": frames})
    yield "ShanghaiTech", "1,000 images", lambda: read(datasets.ShanghaiTech, root, part="B")
    for name in ("QNRF", "NWPU", "SteererProcessed", "JHU", "GCC", "CrowdHuman", "Mall"):
        own = root / "jhu" if name == "JHU" else root
        yield name, "1,000 images", lambda name=name, own=own: read(getattr(datasets, name), own)
    yield "UCFCC50", "1,000 images", lambda: read(datasets.UCFCC50, root / "Test")
    tiny = cv2.imencode(".png", np.zeros((9, 9), np.uint8))[1].tobytes()
    for n in ids:
        put(folder / f"own/{n}.png", tiny)
    put(folder / "own/heads.csv", lines(["image,x,y", *(f"{n}.png,4,5" for n in [*ids] * 20)]))
    yield "OwnImages", "1,000 images", lambda: read(datasets.OwnImages, folder / "own")
    sequence = {
        "betas": [np.zeros(300)],
        "genders": ["m"],
        "poses": np.zeros((1, 1000, 72)),
        "trans": np.full((1, 1000, 3), 5.0),
        "campose_valid": np.ones((1, 1000)),
        "cam_poses": np.tile(np.eye(4), (1000, 1, 1)),
        "cam_intrinsics": np.eye(3),
    }
    for n in range(k):
        put(root / f"sequenceFiles/test/walk_{n}.pkl", pickle.dumps(sequence, 2))
    # The built-in body stands in for SMPL.
    yield "ThreeDPW", "1,000 images", lambda: read(datasets.ThreeDPW, root, male=None, female=None)


def _calibrate(root):
    """One made-up camera, under every name that a reader looks for."""
    pose = 'tx="0" ty="0" tz="9000" rx="2" ry="0" rz="0"'
    lens = (
        'width="360" height="288" dpx="0.02" dpy="0.02" focal="9" kappa1="0" cx="9" cy="9" sx="1"'
    )
    for n in range(4):
        for name in (f"calibrations/terrace-tsai-c{n}.xml", f"calibration/View_00{n}.xml"):
            put(root / name, f"<Camera><Part {pose} {lens}/></Camera>")
    storage = cv2.FileStorage(".xml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.write("camera_matrix", np.diag([900.0, 900, 1]))
    for key, value in (
        ("distortion_coefficients", [0] * 5),
        ("rvec", [2, 0, 0]),
        ("tvec", [0, 0, 9]),
    ):
        storage.write(key, np.array(value, float))
    text = storage.releaseAndGetString()
    for n, kind, part in product(
        range(1, 7), ("CVLab", "IDIAP", "Camera"), ("intrinsic_zero", "intrinsic", "extrinsic")
    ):
        put(root / f"calibrations/{part}/{part[:4]}_{kind}{n}.xml", text)


def rig_readers(folder, k):
    """Each lists its frames, and reads the labels of one view in a tenth of them."""

    def read(name, **options):
        dataset = getattr(datasets, name)(data_root=root, split="test", **options)
        frames = [dataset.frames[0]] * (len(dataset) // 10)
        return [dataset.read_view(frame, dataset.list_views(frame)[0]) for frame in frames]

    root, count = folder / "rigs", 200 * k
    _calibrate(root)
    for n, view in product(range(5 * count), range(50)):
        put(root / f"test/scene_{n // 200}/{n % 200}/jpgs/{view}.jpg", "")
    (root / "val").symlink_to("test")
    people = [{"idx": n, "world": [n, 1, 2], "pixel": [3, 4]} for n in range(500)]
    view = dict(cameraMatrix=np.eye(3).tolist(), distCoeffs=[0] * 5, rvec=[2, 0, 0], tvec=[0, 0, 9])
    view |= dict(image_info=people, wld_map_paras=[1, 5, 20, 20, 160, 135, 0.1, 2, 0, 0])
    put(root / "test/scene_0/0/jsons/0.json", json.dumps(view))
    put(root / f"labels/{datasets.CVCS._LABELS}/val/scene_0/0/json_paras/0.json", json.dumps(view))
    for name in ("SynMVCrowd", "CVCS"):
        yield name, "1,000 frames", partial(read, name)
    yield (
        "RigViews",
        "50,000 images",
        lambda: datasets.RigViews({"type": "SynMVCrowd"}, root, "test"),
    )

    box = dict(xmin=1, ymin=2, xmax=3, ymax=4)
    for n in range(3000, 3000 + count):
        put(
            root / f"annotations_positions/{n}.json",
            json.dumps([{"positionID": 9, "views": [box]}] * 25),
        )
    for name in ("Wildtrack", "MultiviewX", "Terrace"):
        yield name, "200 frames", partial(read, name)

    def via(numbers, heads):
        regions = {str(n): {"shape_attributes": {"cx": 5, "cy": 6}} for n in range(heads)}
        return json.dumps({f"frame_{n:04d}.jpg": {"regions": regions} for n in numbers})

    for view, camera in enumerate((1, 3, 4), start=1):
        for n in range(count):
            put(root / f"image_frames/Test/S1/a/View_00{view}/frame_{n:04d}.jpg", "")
        put(root / f"labels/Test/S1/a/via_region_data_view{view}.json", via(range(count), 25))
        for n in (street := range(636, 1636, 2)):
            put(root / f"image_frames/camera{camera}/frame_{n:04d}.jpg", "")
        put(root / f"labels/via_region_data_view{view}.json", via(street, 100 * k))
    grounds = put(
        root / "labels/Ground_Plane_KeyPoint/PETS2009_GroundPlanePoint_xyzdis_Test.npy", ""
    )
    np.save(grounds, np.ones((count, 25, 3)))
    yield "PETS2009", "200 frames", partial(read, "PETS2009")
    with h5py.File(root / "Street_groundplane_pmap.h5", "w") as file:
        file["v_pmap_GP"] = np.repeat([[n, 0, 9, 9, 1700] for n in street], 100 * k, 0)
    yield "CityStreet", "500 frames of 100 people", partial(read, "CityStreet")

    root = folder / "own_rig"
    camera = dict(width=64, height=48, fx=50, fy=50, cx=32, cy=24, rvec=[2, 0, 0], tvec=[-3, 1, 9])
    put(
        root / "rig.yaml",
        json.dumps({"ground": {"x_m": [0, 6], "y_m": [0, 5]}, "cameras": {"a": camera}}),
    )
    for n in range(count):
        put(root / f"test/a/{n}.jpg", "")
    put(
        root / "test/people.csv",
        lines(["frame,x_m,y_m", *(f"{n // 25},1,2" for n in range(25 * count))]),
    )
    yield "OwnRig", "200 frames", partial(read, "OwnRig")
