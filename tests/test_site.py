"""The site file."""

import subprocess
import sys
import traceback
import tracemalloc

import numpy as np
import pytest

from crowdtool.errors import InputError
from crowdtool.monitoring.site import USES, read_site
from crowdtool.monitoring.site_file import SiteFile

SITE = """\
cameras:
  01:
    source: rtsp://user:secret@127.0.0.1:1/a
    calibration: {width: 640, height: 360, fx: 400, fy: 400, cx: 320, cy: 180,
                  rvec: [2, 0, 0], tvec: [-2, 1, 9]}
zones:
  NO:
    corners_m: [[0, 0, 0], [4, 0, 0], [4, 5, 1], [0, 5, 1]]
    use: Stairs
    max_people_per_m2: 2,5
"""
CORNERS = "[[0, 0, 0], [4, 0, 0], [4, 5, 1], [0, 5, 1]]"


def site_of(folder, text=SITE):
    (folder / "site.yaml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    return read_site(folder / "site.yaml")


def test_a_site_keeps_its_names_and_its_slope(tmp_path):
    site = site_of(tmp_path)
    assert (list(site.cameras), site.zones["NO"].max_people_per_m2, site.live) == (
        ["01"],
        2.5,
        True,
    )
    assert "secret" not in repr(site)
    floor_m = site.ground().world_points_m([0]).reshape(-1, 3)
    np.testing.assert_allclose(floor_m[:, 2], (floor_m[:, 1] / 5).clip(0, 1), atol=0.6)
    inside = ((floor_m[:, :2] > 0) & (floor_m[:, :2] < (4, 5))).all(1)
    np.testing.assert_allclose(floor_m[inside, 2], floor_m[inside, 1] / 5, atol=1e-9)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("use: Stairs", "use: stair", "zones.NO.use.*'stairs'"),
        ("    max_people_per_m2: 2,5\n", "", "zones.NO: add the field 'max_people_per_m2'"),
        ("2,5", "nan", "zones.NO.max_people_per_m2"),
        ("2,5", "2\n    max_kn_per_m2: 500", "zones.NO.max_kn_per_m2"),
        ("2,5", "2\n    max_kn_m2: 5", "Did you mean 'max_kn_per_m2'"),
        ("[4, 0, 0], [4, 5, 1]", "[4, 5, 1], [4, 0, 0]", "zones.NO.corners_m: its sides cross"),
        ("[4, 0, 0]", "[4, 0]", "zones.NO.corners_m"),
        ("[4, 0, 0], [4, 5, 1], [0, 5, 1]", "[400, 0, 0], [400, 500, 1], [0, 500, 1]", "in metres"),
        ("rtsp:", "file:", "cameras.01.source"),
        ("rtsp://user:secret@127.0.0.1:1/a", "absent.mp4", "cameras.01.source.*does not exist"),
        ("rtsp://user:secret@127.0.0.1:1/a", ".", "cameras.01.fps"),
        ("1:1/a", "1:1/a: b", "line 3"),
        ("tvec: [-2, 1, 9]", "tvec: [-200, 100, 900]", "cameras.01: it stands"),
        (
            "2,5",
            "2\n    max_patch_people_per_m2: 11",
            "zones.NO.max_patch_people_per_m2.*0.01 to 10",
        ),
        (
            "    calibration",
            "    certificate: absent.pem\n    calibration",
            "01.certificate.*not exist",
        ),
        ("    calibration", "    certificate: site.yaml\n    calibration", "holds no certificate"),
        ("    calibration", "    blind_m: [[0, 0], [1, 1]]\n    calibration", "cameras.01.blind_m"),
        (CORNERS, "[[1, 0,1], [5, 0,1], [5, 4,1], [1, 4,1]]", r"corners_m.*\[1, 0.1\]"),
        (CORNERS, "[[0,5, 0], [4,5, 0], [4,5, 4]]", r"corners_m.*\[0.5, 0\]"),
        ("fx: 400", "fx: 400,5", "cameras.01.calibration: what follows 'fx'"),
        ("rvec: [2, 0, 0]", "rvec: [2,1, 0, 0]", "cameras.01.calibration.rvec.*decimal mark"),
        ("zones:", "a: &a [1]\nb: *a\nzones:", "aliases"),
        ("zones:", "#" * 2**20 + "\nzones:", "limit of 1 MB"),
        (
            "zones:",
            "zones:\n  B: {corners_m: [[0,3],[4,3],[4,5]], use: queue, max_people_per_m2: 2}",
            "different heights",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_a_sites_errors_name_the_field(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause) as raised:
        site_of(tmp_path, SITE.replace(old, new))
    assert "site.yaml" in str(raised.value) and "secret" not in str(raised.value)


def test_a_site_file_is_never_run(tmp_path):
    name = f"name: !!python/object/apply:os.mkdir [{tmp_path / 'ran'}]\n"
    site_of(tmp_path, name + SITE)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "corners",
    [
        "[[0,0],[4,0],[4,5]]",
        "[[0,0,0], [4,0,0], [4,5,0]]",
        "[[0, 0,0], [4, 0,0], [4, 5,0]]",
        "[[0, 0, 0], [4, 0, 0], [4,5, 0]]",
        "[['0,0', '0'], ['4,0', 0], [4, 5]]",
    ],
)
def test_commas_that_have_one_meaning_are_read(tmp_path, corners):
    zone = site_of(tmp_path, SITE.replace(CORNERS, corners)).zones["NO"]
    assert zone.corners_m.tolist() == [[0, 0, 0], [4, 0, 0], [4, 5, 0]]


def test_a_certificate_and_a_patch_limit(tmp_path):
    plain = site_of(tmp_path)
    assert plain.cameras["01"].certificate is plain.zones["NO"].max_patch_people_per_m2 is None
    (pem := tmp_path / "é.pem").write_text("-----BEGIN CERTIFICATE-----\n")
    for typed, expected in ("ANY", "any"), ("é.pem", pem):
        text = SITE.replace("    source", f"    Certificate: {typed}\n    source")
        site = site_of(tmp_path, text + "    MAX_patch_people_per_m2: 4,5")
        assert site.cameras["01"].certificate == expected
        assert site.zones["NO"].max_patch_people_per_m2 == 4.5


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://user:secret@host/a",
        "user:secret@host/a",
        "rtsp:/user:secret@host",
        "http://host/a?user=me&pwd=secret",
        "rtsp://user:a,secret,secret@host/a",
    ],
)
def test_no_error_shows_a_password_wherever_it_was_typed(tmp_path, address):
    lines = SITE.splitlines()
    texts = [f"cameras: {{a: {{source: {address}}}}}", f"cameras: {{{address}: {{}}}}", address]
    for i, line in enumerate(lines):
        key = line.partition(":")[0]
        indent = key[: len(key) - len(key.lstrip())]
        for new in (
            f"{key}: {address}",
            f"{key}: [{address}]",
            f"{key}:{address}: 1",
            indent + address,
        ):
            texts.append("\n".join([*lines[:i], new, *lines[i + 1 :]]))
    for key in "reference", "certificate", "fps", "blind_m", "size_px", "url":
        texts.append(SITE.replace("    source", f"    {key}: {address}\n    source"))
    refused = 0
    for text in texts:
        try:
            site_of(tmp_path, text)
        except InputError as error:
            refused += 1
            assert "secret" not in "".join(traceback.format_exception(error)), text
            assert "\n" not in str(error)
    assert refused > 40


def test_zones_far_apart_cost_no_more_to_read(tmp_path):
    far = "  far: {corners_m: [[190, 190, 3], [194, 190, 3], [194, 193, 3]], use: queue,"
    site_of(tmp_path)
    tracemalloc.start()
    site = site_of(tmp_path, f"{SITE}{far} max_people_per_m2: 3}}")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(site.zones) == ["NO", "far"]
    assert peak_bytes < 10e6  # one number for each cell between them takes 30 MB


def test_the_schema_for_editors():
    zone = SiteFile.model_json_schema()["$defs"]["ZoneFields"]
    assert zone["required"] == ["use", "max_people_per_m2"]
    assert zone["properties"]["use"]["enum"] == list(USES)
    assert zone["properties"]["max_people_per_m2"]["maximum"] == 8


def test_the_schema_library_is_imported_only_to_read_a_file():
    code = "import sys, crowdtool.cli as c, crowdtool.geometry.rig; c.build_parser()"
    subprocess.run(
        [sys.executable, "-c", f"{code}; sys.exit('pydantic' in sys.modules)"], check=True
    )
