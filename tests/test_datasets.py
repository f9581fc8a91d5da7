import json
import shutil

import numpy as np
import pytest
from PIL import Image

from crowdtool.datasets import AnthroposV, SeededSampler, ShanghaiTech
from crowdtool.datasets.transforms import RandomFlip, RandomZoomCrop
from crowdtool.datasets.transforms.geometric import crop
from crowdtool.errors import InputError
from crowdtool.io.images import read_image
from crowdtool.structures import CrowdSample, People

# Typed from the format's description, with three keypoints: x, y, cubic metres.
LABELS = {
    "points": [
        [[10, 5, 0.010], [10, 8, 0.020], [10, 20, 0.040]],  # in plain view
        [[30, 5, 0.011], [30, 8, 0.022], [30, 60, 0.044]],  # head hidden, legs out of frame
        [[50, 5, 0.100], [50, 8, 0.100], [50, 20, 0.100]],  # hidden
        [[20, 5, -0.01], [20, 8, 0.005], [20, 20, 0.002]],  # a negative share
    ],
    "out_frame_per_joint": [[0, 0, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]],
    "occlusion_per_joint_level": [[0, 0, 0], [0.39, 0.9, 1], [0.4, 0.4, 1], [0, 0, 0]],
    "human_num": 4,
}


@pytest.fixture
def anthropos(tmp_path):
    root = tmp_path / "anthropos v é"
    for folder in ("txts", "images/my seq/img1", "jsons/my seq"):
        (root / folder).mkdir(parents=True)
    for frame in (0, 1, 12, 850):
        Image.new("RGB", (64, 32)).save(root / f"images/my seq/img1/{frame:06d}.png")
        labels = LABELS if frame else {"points": [], "human_num": 0}
        (root / f"jsons/my seq/{frame}.json").write_text(json.dumps(labels))
    for name, frames in (("train", (0, 1, 12, 850)), ("test", (1,)), ("test2", (12,))):
        lines = (f"my seq/img1/{frame:06d}.png 0 1\n" for frame in frames)
        (root / f"txts/{name}.txt").write_text("".join(lines))
    return root


def test_anthropos_label_rule(anthropos):
    sample = AnthroposV(anthropos, split="test")[0]
    assert sample.source.endswith("000012.png")
    assert (sample.people.count, sample.human_num) == (2, 4)
    np.testing.assert_allclose(sample.people.head_volume_l, [70, 33, 7])
    other = AnthroposV(anthropos, split="val", volume="whole_body", count="visible")[0]
    assert other.source.endswith("000001.png")
    assert (other.people.volume_l, other.human_num) == (pytest.approx(70 + 77 + 7), 3)


def test_anthropos_even_frames_and_empty_frames(anthropos):
    assert len(AnthroposV(anthropos, split="train")) == 4
    dataset = AnthroposV(anthropos, split="train", even_frames=True)
    assert [image.stem for image in dataset.frames] == ["000000", "000012"]
    assert (dataset[0].people.volume_l, dataset[0].people.count) == (0, 0)
    assert dataset.mean_volumes() == pytest.approx(
        {"litres_per_person": 27.5, "litres_per_head": 55}
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffmy seq/img1/000012.png\r\n\r\n",
        "\n  my seq\\img1\\000012.png\t3\n",
        '"my seq/img1/000012.png";1\n;\n',
    ],
)
def test_anthropos_lists_as_people_save_them(anthropos, text):
    (anthropos / "txts/test2.txt").write_bytes(text.encode())
    assert [s.people.volume_l for s in AnthroposV(anthropos, split="test")] == [pytest.approx(110)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(LABELS)[:50], "cannot read"),
        ("[]", "cannot read"),
        (json.dumps({"points": LABELS["points"], "human_num": 4}), "out_frame_per_joint"),
        (json.dumps(LABELS | {"points": [[1, 2, 3]]}), "N x N x 3"),
        (json.dumps(LABELS | {"human_num": -1}), "human_num"),
        (json.dumps(LABELS | {"out_frame_per_joint": []}), "4 x 3"),
        (json.dumps(LABELS).replace("0.04]", "NaN]"), "cannot read"),
        (json.dumps(LABELS).replace("0.04]", "null]"), "finite"),
    ],
)
def test_a_corrupt_label_is_named(anthropos, text, cause):
    (anthropos / "jsons/my seq/12.json").write_text(text)
    with pytest.raises(InputError, match=rf"12\.json.*{cause}"):
        AnthroposV(anthropos, split="test")[0]


def test_a_truncated_jpeg_is_named(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    Image.fromarray(noise).save(path := tmp_path / "cut.jpg")
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match=r"cut\.jpg.*truncated"):
        read_image(path)


def test_grey_images_read_as_three_channels(tmp_path):
    Image.fromarray(np.full((4, 5), 100 * 257, np.uint16)).save(tmp_path / "deep.png")
    Image.new("L", (5, 4), 100).save(tmp_path / "grey.png")
    for name in ("deep.png", "grey.png"):
        np.testing.assert_array_equal(read_image(tmp_path / name), np.full((4, 5, 3), 100))


@pytest.mark.parametrize(
    ("part", "splits", "frames", "heads"),
    [
        ("B", ["train", "val"], 400, 49_151),
        ("B", ["test"], 316, 39_121),
        ("A", ["train", "val"], 300, 162_413),
    ],
)
def test_shanghaitech_totals(real_data, part, splits, frames, heads):
    datasets = [ShanghaiTech(part, data_root=real_data("ShanghaiTech"), split=s) for s in splits]
    counts = {image: d.read_labels(image)[0].count for d in datasets for image in d.frames}
    assert (len(counts), sum(map(len, datasets)), sum(counts.values())) == (frames, frames, heads)


def test_shanghaitech_order_and_other_folder_names(real_data, golden, tmp_path):
    source, copy = real_data("ShanghaiTech/part_B/test_data"), tmp_path / "part_B_final/test_data"
    for name, folder in (("IMG_{}.jpg", "images"), ("GT_IMG_{}.mat", "ground-truth")):
        (copy / folder.replace("-", "_")).mkdir(parents=True)
        for file in map(name.format, range(1, 13)):
            shutil.copyfile(source / folder / file, copy / folder.replace("-", "_") / file)
    dataset = ShanghaiTech("b", data_root=copy.parent, split="test", max_side=512)
    expected = golden("metrics")["mcnn_shanghaitech_b"]["annotated_count"][:12]
    assert [sample.people.count for sample in dataset] == expected
    assert dataset[0].size == (384, 512)
    (copy / "ground_truth/GT_IMG_2.mat").write_bytes(b"broken")
    with pytest.raises(InputError, match=r"GT_IMG_2\.mat"):
        dataset[1]
    (copy / "images/IMG_3.jpg").unlink()
    with pytest.raises(InputError, match=r"IMG_3\.jpg does not exist"):
        ShanghaiTech("B", data_root=tmp_path, split="test")


def sample_of(points_px, image):
    litres = np.arange(1.0, len(points_px) + 1)
    people = People(points_px, litres > 0, points_px[:, None], litres[:, None], litres)
    return CrowdSample(image, people=people)


@pytest.mark.parametrize("seed", range(20))
def test_points_move_with_the_pixels(seed):
    rng, image = np.random.default_rng(seed), np.zeros((60, 70, 3), np.uint8)
    image[26:34, 30:38] = 255
    sample = RandomFlip()(
        RandomZoomCrop(96, 0.8)(sample_of(np.array([[34.0, 30]]), image), rng), rng
    )
    weights = sample.image[..., 0] / sample.image[..., 0].sum()
    centroid = [weights.sum(axis) @ (np.arange(96) + 0.5) for axis in (0, 1)]
    np.testing.assert_allclose(sample.people.head_px[0], centroid, atol=0.1)
    np.testing.assert_allclose(sample.people.keypoints_px[0, 0], centroid, atol=0.1)


def test_tiles_resizes_and_flips_keep_totals():
    rng = np.random.default_rng(0)
    sample = sample_of(
        rng.integers(48, size=(300, 2)).astype(float), np.zeros((48, 48, 3), np.uint8)
    )
    tiles = [crop(sample, left, top, 16) for left in (0, 16, 32) for top in (0, 16, 32)]
    tiles = [RandomFlip(1.0)(tile.resized(1.37), rng) for tile in tiles]
    people = [tile.people.within(tile.size) for tile in tiles]
    assert sum(p.count for p in people) == 300
    assert sum(p.volume_l for p in people) == sum(p.head_volume_l.sum() for p in people) == 45_150


def test_labels_of_unequal_length_are_refused():
    with pytest.raises(ValueError, match="one row per person"):
        People(np.zeros((3, 2)), np.ones(2, bool))


def test_the_sampler_covers_every_frame_and_changes_with_the_epoch():
    sampler = SeededSampler(range(10), seed=5, epoch_size=20)
    first = list(sampler)
    assert sorted(draw.frame for draw in first) == sorted(2 * list(range(10)))
    assert list(sampler) == first and len({draw.seed for draw in first}) == 20
    sampler.set_epoch(1)
    assert list(sampler) != first
