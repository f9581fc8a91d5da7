"""Users' clicked labels, and fine-tuning on them."""

import json

import numpy as np
import pytest
from PIL import Image

from crowdtool import CrowdInferencer
from crowdtool.datasets import OwnImages, RenderedImages
from crowdtool.datasets.images import own
from crowdtool.errors import InputError

HEADS = {"a.png": [(10.5, 20.0), (50.0, 7.25)], "b.png": [(3.0, 4.0)], "Café 1.png": []}
CLICKED = {name: heads for name, heads in HEADS.items() if heads}
TABLE = "image,x,y\na.png,10.5,20\nb.png,3,4\na.png,50,7.25\nCafé 1.png,,\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for name in [*HEADS, "not labelled.png"]:
        Image.new("RGB", (60, 40)).save(tmp_path / "images" / name)
    return tmp_path


def read(folder, **options):
    samples = (
        s for split in ("train", "val") for s in OwnImages(data_root=folder, split=split, **options)
    )
    return {s.source.split("/")[-1]: list(map(tuple, s.people.head_px.tolist())) for s in samples}


def coco(keypoints, as_keypoints):
    images = [dict(id=n, file_name=name, width=60, height=40) for n, name in enumerate(HEADS)]
    people = [
        dict(image_id=n, category_id=1, keypoints=as_keypoints(*at))
        for n, heads in enumerate(HEADS.values())
        for at in heads
    ]
    return dict(
        images=images,
        annotations=people,
        categories=[dict(id=1, name="person", keypoints=keypoints)],
    )


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n\r\n"),
        "Heads, counted on Monday\n" + TABLE.upper(),
        TABLE.replace(",", ";").replace("10.5", "10,5").replace("7.25", "7,25"),
        TABLE.replace(",", "\t")
        .replace("image", "File_Name")
        .replace("\na.", "\nC:\\me\\images\\a.", 1),
        'y,"x", image\n20,10.5,a.png\n7.25,50,"a.png"\n4,3,b.png\n,,Cafe\u0301 1.png',
    ],
)
def test_a_table_as_people_save_it(folder, text):
    (folder / "Heads.CSV").write_bytes(text.encode())
    assert read(folder) == HEADS


def test_coco_with_one_keypoint_or_a_skeleton(folder):
    names = ["nose", "left_ear", "right_ear", "left_knee"]
    for content in (
        coco(["point"], lambda x, y: [x, y, 2]),
        coco(names, lambda x, y: [0, 0, 0, x - 1, y, 2, x + 1, y, 1, 30, 30, 2]),
    ):
        (folder / "keypoints.json").write_text(json.dumps(content))
        assert read(folder, unmarked_are_empty=True) == HEADS
        assert read(folder) == CLICKED


def test_cvat_needs_the_label_named_when_it_has_two(folder):
    shapes = {
        n: "".join(
            [f'<points label="Head" points="{";".join(f"{x},{y}" for x, y in h)}"/>'] * bool(h)
        )
        for n, h in HEADS.items()
    }
    images = "".join(
        f'<image name="{n}" width="60" height="40">{s}<points label="dog" points="1,2"/></image>'
        for n, s in shapes.items()
    )
    (folder / "annotations.xml").write_text(
        f'<?xml version="1.0" encoding="utf-8"?><annotations>{images}</annotations>'
    )
    assert read(folder, label="head") == CLICKED
    assert read(folder, label="Head, dog")["b.png"] == [(3, 4), (1, 2)]
    with pytest.raises(InputError, match="--label"):
        read(folder)


def test_labelme_points_follow_the_image_as_it_was_shown(folder):
    (exif := Image.Exif())[274] = 6
    upright = Image.new("RGB", (60, 40))
    upright.putpixel((3, 4), (255, 0, 0))
    upright.transpose(Image.Transpose.ROTATE_90).save(folder / "images/b.png", exif=exif)
    for name, heads in HEADS.items():
        shapes = [dict(label="head", shape_type="point", points=[at]) for at in heads]
        content = dict(
            shapes=shapes, imagePath=f"..\\images\\{name}", imageHeight=40, imageWidth=60
        )
        content["flags"] = {"empty": not heads}
        (folder / name).with_suffix(".json").write_text(json.dumps(content))
    assert read(folder) == HEADS
    assert OwnImages(data_root=folder, split="train")[1].image[4, 3, 0] == 255


@pytest.mark.parametrize(
    "text, cause",
    [
        (TABLE + "lost.png,1,2", "no images of that name"),
        (TABLE + "b.png,20,55", "lies outside b.png"),
        (TABLE + "b.png,nan,5", "lies outside b.png"),
        (TABLE + "b.png,7,", "line 6: expected a number"),
        (TABLE + "b.png,7,5,3,2", "more cells"),
        ("image,x,y\na.png,0.2,0.5\na.png,0.9,0.1\nb.png,0.3,0.3", "fractions"),
        ("image,x,y\na.png,5,5", "at least two"),
        ("a.png,5,5", "header row"),
        ("filename,x,y,width,height\na.png,10,20,30,30", "column 'width'"),
        ("image,x,y,bbox_w\na.png,10,20,30", "column 'bbox_w'"),
        ("image,x,y,count\na.png,10,20,3", "column 'count'"),
        ("image,x,y,annotator\na.png,10,20,A\na.png,11,20,B", "column 'annotator'"),
        ("image,x,y,class\na.png,10,20,head\na.png,50,20,bike", "['bike', 'head']"),
        ("image,x,y,image_width,image_height\na.png,1,2,30,20", "labelled at 30 x 20"),
        (TABLE + 'b.png,"1,130",5', "line 6: '1,130'"),
        ("image,x,y\nday/a.png,5,5\nnight/a.png,6,6", "one image for the two"),
    ],
)
def test_bad_labels_are_explained_before_training(folder, text, cause, cli_error):
    (folder / "heads.csv").write_text(text)
    assert cause in cli_error("finetune", folder, "--out", folder / ".run")
    assert not (folder / ".run").exists()


def test_columns_that_cannot_change_the_result_are_allowed(folder):
    rows = ["id,image,x,y,Class,camera,note", "1,a.png,10.5,20,head,north,hat"]
    rows += ["2,a.png,50,7.25,Head,north,", "3,b.png,3,4,head,gate,", "4,b.png,9,9,bike,gate,"]
    (folder / "heads.csv").write_text("\n".join(rows))
    assert read(folder, label="head") == CLICKED


POINT = '<points label="head" points="5,6"/>'
JOINT = '<points label="{}" outside="{}" points="{}"/>'.format


def box(label, left=1):
    return f'<box label="{label}" xtl="{left}" ytl="1" xbr="{left + 8}" ybr="9"/>'


def skeleton(*joints):
    return f'<skeleton label="head">{"".join(joints)}</skeleton>'


@pytest.mark.parametrize(
    "shapes, heads",
    [
        ("", None),
        ('<tag label="night"/>', None),
        ('<tag label="Empty"/>', []),
        ('<tag label="empty"/>' + POINT, None),
        (box("head"), None),
        (box("car"), None),
        (POINT + box("car", 30), [(5, 6)]),
        (POINT + box("person"), [(5, 6)]),
        (POINT + box("person") * 2, None),
        (POINT + box("Pedestrian", 30), None),
        (POINT + box("crowd"), None),
        (POINT + '<ellipse label="head" cx="30" cy="9" rx="2" ry="2"/>', None),
        (POINT + JOINT("head", 1, "20,20"), [(5, 6)]),
        (skeleton(JOINT("1", 0, "5,5")), [(5, 5)]),
        (skeleton(JOINT("LeftEar", 0, "5,5"), JOINT("forearm", 0, "9,20")), [(5, 5)]),
        (POINT + skeleton(JOINT("nose", 1, "30,5"), JOINT("knee", 0, "30,30")), None),
    ],
)
def test_a_cvat_image_is_learnt_only_if_everyone_is_clicked(folder, shapes, heads, monkeypatch):
    notes = []
    monkeypatch.setattr(own, "print_log", lambda note, *_: notes.append(note))
    images = "".join(  # named as a video's frames are, without a suffix
        f'<image name="{name}" width="60" height="40">{marks}</image>'
        for name, marks in {"a": shapes, "b": POINT, "Café 1": POINT}.items()
    )
    (folder / "annotations.xml").write_text(f"<annotations>{images}</annotations>", "utf-8")
    assert read(folder).get("a.png") == heads
    assert ("Left out a.png" in " ".join(notes)) == (heads is None)


def test_coco_points_as_cvat_exports_them(folder):
    (folder / "a.json").write_text(json.dumps(coco([], lambda x, y: [x, y, 2])))
    assert read(folder) == CLICKED


@pytest.mark.parametrize(
    "person",
    [
        dict(keypoints=[0, 0, 0, 30, 20, 2]),  # seen from behind
        dict(keypoints=[0] * 6, bbox=[30, 20, 5, 9]),
        dict(keypoints=[9, 9, 2, 9, 12, 2], iscrowd=1),
        dict(bbox=[30, 20, 5, 9], category_id=2),
    ],
)
def test_no_coco_person_vanishes(folder, person):
    content = coco(["nose", "left_shoulder"], lambda x, y: [x, y, 2, x, y + 3, 2])
    content["categories"].append(dict(id=2, name="pedestrian"))
    content["annotations"].append(dict(image_id=0, category_id=1) | person)
    (folder / "a.json").write_text(json.dumps(content))
    assert "a.png" not in read(folder, unmarked_are_empty=True)
    with pytest.raises(InputError, match=r"Left out a\.png: a 'pe\w+' "):
        read(folder)


def test_fine_tuning_learns_the_users_labels(tmp_path, cli):
    """Here the user clicks every head twice, so the count should rise."""
    frames = RenderedImages("tiny", changes=dict(people=(6, 8), scenes=(2, 0, 0)), split="train")
    # The second is held out. One that is overcounted already would only get worse by doubling.
    gauge = CrowdInferencer("gauge")
    frames = sorted(frames, key=lambda sample: gauge(sample.image)[0].count / sample.people.count)
    rows = ["image,x,y"]
    for n, sample in enumerate(frames):
        Image.fromarray(sample.image).save(tmp_path / f"{n}.png")
        rows += [f"{n}.png,{x},{y}" for x, y in sample.people.weighted_points("count")[0]] * 2
    (tmp_path / "heads.csv").write_text("\n".join(rows))
    small = (
        "source.preset=tiny",
        "source.changes.people=0,3",
        "source.changes.scenes=2,2,0",
        "crops.pipeline.0.size=128",
    )
    printed = cli(
        "finetune", tmp_path, "--out", tmp_path / "run", "--steps", 25, "--cfg-options", *small
    )
    before, after = (
        CrowdInferencer(model)(tmp_path / "1.png")[0]
        for model in ("gauge", tmp_path / "run/weights.safetensors")
    )
    truth = 2 * frames[1].people.count
    assert f"from {abs(before.count - truth):.1f} to {abs(after.count - truth):.1f}" in printed
    assert after.count == pytest.approx(2 * before.count, rel=0.25) and np.isfinite(after.mass_kg)
