"""The set-up page's steps through its server, and the page itself in a real browser."""

import json
import re
import shutil
import stat
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
import shapely
import test_dashboard
from control_room import MARKUP
from fastapi import APIRouter, Response
from footage import free_port, scene
from planning import MARKS_M, SQUARE_M, TOKEN, TRUE, Desk, furnish, shares
from playwright.sync_api import expect

from crowdtool.errors import InputError
from crowdtool.geometry.camera_file import described
from crowdtool.geometry.uncertainty import on_level
from crowdtool.monitoring.pictures import jpeg
from crowdtool.monitoring.site import read_site
from crowdtool.visualization.calibration import check_around, floor_in_view
from crowdtool.web.server import Server
from crowdtool.web.setup.draft import Draft

page = test_dashboard.page
TYPED = """\
# Agreed with the venue
Zones:
    Deck:   # the wooden part
        Max_People_Per_M2: 2,5   # from the licence
        corners_m:
            - [-2, -2]   # by the door
            - [2, -2]
            - [2, 2]
        use: Queue
        hold_s: 7

receivers: {pager: {apprise: $PAGER_URL}}
cameras:
    01:
        calibration: south.yaml  # surveyed
        source: "SOURCE"
pictures: off
"""


@pytest.fixture(scope="module")
def furniture(tmp_path_factory):
    furnish(folder := tmp_path_factory.mktemp("furniture"))
    return folder


@pytest.fixture
def desk(furniture, tmp_path, monkeypatch):
    """Opens a new site, or one with that text."""
    folder, opened = shutil.copytree(furniture, tmp_path / "Halle Süd, 2"), []

    def open_desk(text=None):
        if text is not None:
            (folder / "site.yaml").write_bytes(text.replace("SOURCE", "south.mp4").encode())
        opened.append(Desk(folder / "site.yaml", tmp_path / f"scratch {len(opened)}", monkeypatch))
        return opened[-1]

    yield open_desk
    for one in opened:
        one.close()


def with_zone(desk, view="south"):
    name = desk.do("add_zone", view=view, corners=shares(view, SQUARE_M))["zones"][-1]["name"]
    desk.do("set_zone", zone=name, key="max_people_per_m2", value="2")
    desk.do("save")
    return read_site(desk.path)


def floor_of(site, name, points_m=MARKS_M):
    """Where the saved camera puts points that the true one shows."""
    camera = site.cameras[name].camera
    return on_level(camera, np.multiply(shares(name, points_m), camera.size[::-1]))[:, :2]


def test_numbers_on_the_grid_are_the_places_of_its_posts():
    check = check_around(camera := TRUE["east"], floor_in_view(TRUE["east"]))
    numbers = np.array([number.split(", ") for number in check.numbers], float)
    assert len(numbers) > 8 and camera.sees(check.feet_m).all()
    np.testing.assert_array_equal(numbers, check.feet_m[:, :2])
    assert not (numbers % check.step_m).any() and "-0" not in "".join(check.numbers)


@pytest.mark.parametrize(
    "form", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"]
)
def test_a_reopened_site_changes_only_where_it_was_edited(desk, form):
    address = "rtsp://admin:hunter2@127.0.0.1:9/1"
    desk = desk(form(typed := TYPED.replace("SOURCE", address)))
    desk.path.chmod(0o640)
    assert "hunter2" not in str(desk.do("save")) and "PAGER" not in str(desk.do("undo"))
    assert desk.path.read_bytes() == form(typed).encode()
    assert desk.do("set_zone", zone="Deck", key="max_people_per_m2", value=" 3,5")["undoable"]
    desk.do("set_zone", zone="Deck", key="max_people", value="40")
    desk.do("move_corner", zone="Deck", index=0, view="01", to=shares("south", [(-3, -1.5)])[0])
    desk.do("rename_zone", zone="Deck", name="no")
    assert desk.do("remove_zone", zone="no")["zones"] == []
    desk.do("undo")
    desk.do("save")
    for old, new in {"2,5": "3.5", "[-2, -2]": "[-3.0, -1.5]", "Deck:": "'no':"}.items():
        typed = typed.replace(old, new)
    typed = typed.replace("hold_s: 7\n", "hold_s: 7\n        max_people: 40\n")
    assert desk.path.read_bytes() == form(typed).encode()
    assert stat.S_IMODE(desk.path.stat().st_mode) == 0o640


def test_saving_replaces_no_other_file_and_no_one_else_s_edit(desk):
    desk = desk(TYPED)
    (desk.path.parent / "site-01.yaml").write_text("mine")
    before = {path: path.read_bytes() for path in desk.path.parent.iterdir()}
    desk.do("from_people", camera="01")
    assert set(desk.path.parent.iterdir()) == set(before)
    desk.path.write_bytes(edited := before[desk.path] + b"# meanwhile\n")
    saved = Path(desk.do("save")["path"])
    assert {path: path.read_bytes() for path in before} == before | {desk.path: edited}
    # The new calibration has the old one's axes, so the zone in metres is where it was.
    camera = read_site(saved).cameras["01"].camera
    np.testing.assert_allclose(shares(camera, SQUARE_M), shares("south", SQUARE_M), atol=0.04)
    assert "# surveyed" in saved.read_text()


@pytest.mark.parametrize("way", ["people", "points"])
def test_two_cameras_join_one_floor(desk, way):
    desk = desk()
    for name in TRUE:
        desk.do("set_source", source=f'"{name}.mp4" ')
        desk.do("from_people", camera=name)
    desk.do("add_zone", view="east", corners=shares("east", SQUARE_M))
    assert "Join 'east'" in desk.refusal("save")
    points = {"points": shares("east", SQUARE_M[::2]), "shared": shares("south", SQUARE_M[::2])}
    desk.do(f"by_{way}", camera="east", to="south", **points if way == "points" else {})
    desk.do("set_zone", zone="zone 1", key="max_people_per_m2", value="3")
    site = with_zone(desk)
    apart_m = floor_of(site, "east", SQUARE_M) - floor_of(site, "south", SQUARE_M)
    assert np.abs(apart_m).max() < 0.35
    one, other = (zone.outline for zone in site.zones.values())
    assert (one & other).area == pytest.approx(16, rel=0.2)


def test_marks_and_zones_are_clicked_on_a_plan_that_one_distance_scales(desk):
    first = desk()
    first.do("set_source", source="south.mp4")
    first.do("place_plan", image="plan.png", points=shares(None, [(-5, 0), (3, 6)]), metres="10")
    marks = {"marks": shares("south", MARKS_M), "on_plan": shares(None, MARKS_M)}
    first.do("from_marks", camera="south", **marks)
    first.do("add_blind", camera="south", view=None, corners=shares(None, SQUARE_M + 3))
    site = with_zone(first, None)
    origin_m = np.array([10, 7.5])
    np.testing.assert_allclose(floor_of(site, "south"), MARKS_M + origin_m, atol=0.02)
    np.testing.assert_allclose(site.zones["zone 1"].corners_m[:, :2], SQUARE_M + origin_m)
    np.testing.assert_allclose(site.cameras["south"].blind_m[0][:, :2], SQUARE_M + 3 + origin_m)
    reopened = desk().do("undo")
    handles = reopened["plan"]["zones"]["zone 1"]["handles"]
    np.testing.assert_allclose(handles, shares(None, SQUARE_M), atol=1e-3)
    assert reopened["zones"][0]["seen_share"] == pytest.approx(15 / 16, abs=0.02)


def test_a_plan_is_placed_by_a_camera_on_a_floor_above_sea_level(desk):
    high = described(TRUE["south"].in_world(np.eye(3), (0, 0, -120)))
    text = TYPED.replace("south.yaml", json.dumps(high))
    desk = desk(re.sub(r"(\[-?2, -?2)\]", r"\1, 120]", text))
    points = {"points": shares(None, MARKS_M[:3]), "shared": shares("south", MARKS_M[:3])}
    desk.do("place_plan", image="plan.png", camera="01", **points)
    desk.do("add_zone", view="01", corners=shares("south", SQUARE_M))
    desk.do("set_zone", zone="zone 2", key="max_people_per_m2", value="1")
    zones = with_zone(desk, None).zones
    for name in ("zone 2", "zone 3"):
        assert (zones[name].outline ^ shapely.Polygon(SQUARE_M)).area < 0.1
        assert (zones[name].corners_m[:, 2] == 120).all()


def test_a_stream_takes_a_recording_s_place_and_its_address_stays_private(desk):
    desk = desk()
    desk.do("set_source", source="south.mp4")
    typed = [[str(x), str(y)] for x, y in MARKS_M]
    desk.do("from_marks", camera="south", marks=shares("south", MARKS_M), typed=typed)
    snapshot, routes = jpeg(scene((72, 128))), APIRouter()
    routes.get("/now.jpg")(lambda: Response(snapshot, media_type="image/jpeg"))
    with Server(routes) as webcam:
        address = f"{webcam.url}now.jpg?password=hunter2"
        assert "hunter2" not in str(desk.do("set_source", source=address, camera="south"))
    site = with_zone(desk)
    assert site.live and site.zones["zone 1"].outline.area == pytest.approx(16, rel=0.01)
    assert stat.S_IMODE(desk.path.stat().st_mode) == 0o600


def test_a_wrong_step_names_its_cause_and_changes_nothing(desk):
    desk, square = desk(TYPED), shares("south", SQUARE_M)
    desk.do("add_zone", view="01", corners=square)
    stream = f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/1"
    for cause, step, arguments in [
        ("does not exist", "set_source", {"source": "gone.mp4"}),
        ("not a video", "set_source", {"source": "plan.png"}),
        ("grow in a second", "set_source", {"source": "."}),
        ("frame number", "set_source", {"source": ".", "fps": "5"}),
        ("refused", "set_source", {"source": stream}),
        ("valid string", "set_source", {"source": [stream]}),
        ("sides cross", "add_zone", {"view": "01", "corners": [square[n] for n in (0, 2, 1, 3)]}),
        ("1 m²", "add_zone", {"view": "01", "corners": shares("south", SQUARE_M / 9)}),
        ("0.01 to 8", "set_zone", {"zone": "Deck", "key": "max_people_per_m2", "value": "80"}),
        ("no other zone", "rename_zone", {"zone": "zone 2", "name": "DECK"}),
        ("Remove that zone", "remove_camera", {"camera": "01"}),
        ("Mark 1", "from_marks", {"camera": "01", "marks": square[:1], "typed": [["", "1"]]}),
        ("'zone 2' a limit", "save", {}),
    ]:
        message = desk.refusal(step, **arguments)
        assert cause in message and "hunter2" not in message


def test_a_site_with_faults_opens_and_says_where_they_are(desk, tmp_path):
    broken = desk(TYPED.replace("south.yaml", "gone.yaml").replace("Queue", "lift")).do("undo")
    assert "gone.yaml does not exist" in broken["cameras"][0]["problem"]
    assert "'lift' is not known" in broken["zones"][0]["problem"]
    (path := tmp_path / "list.yaml").write_text("zones: [a, b]")
    with pytest.raises(InputError, match="zones: list each under its name"):
        Draft(path, tmp_path)


def test_only_the_signed_in_page_itself_reads_or_writes(desk):
    desk = desk(TYPED)
    for path, body in [
        ("api/folder", None),
        ("api/image?path=plan.png", None),
        ("api/steps/save", {}),
    ]:
        assert desk.ask(path, body)[0] == 200
        assert desk.ask(path, body, Authorization="")[0] == 401
        assert desk.ask(path, body, **{"Sec-Fetch-Site": "same-site"})[0] == 403
    assert desk.ask("api/steps/save", {}, **{"Content-Type": "text/plain"})[0] == 415


def test_the_command_makes_up_a_token(cli, tmp_path, monkeypatch):
    def look(_):
        print(*[own.read_text() for own in tmp_path.glob("crowdtool-setup-*/open.html")])
        raise KeyboardInterrupt

    monkeypatch.delenv("CROWDTOOL_TOKEN", raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("webbrowser.open", lambda _: None)
    monkeypatch.setattr("crowdtool.cli.setup.sleep", look)
    printed = cli("setup", tmp_path / "new.yaml")
    told, opened = re.findall(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", printed)
    assert told == opened and not list(tmp_path.iterdir())


def visit(page, desk):
    page.goto(f"{desk.server.url}?token={quote(TOKEN)}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def click(page, points, view=0):
    stage = page.locator(".stage").nth(view)
    expect(page.locator(".message:not(:empty)")).to_have_count(0)
    for x, y in points:
        box = stage.bounding_box()
        stage.click(position={"x": x * box["width"], "y": y * box["height"]})


def saved(page, desk):
    press(page, "Save")
    expect(page.locator("#note")).to_contain_text("Saved")
    return read_site(desk.path)


def test_in_a_browser_a_video_becomes_a_site_with_only_the_limit_typed(page, desk):
    visit(page, desk := desk())
    for name in ("Browse…", "south.mp4", "Calibrate from people"):
        press(page, name)
    expect(page.locator(".metres").first).to_have_text(re.compile(r"-?\d+, \d+"))
    press(page, "Next: draw zones")
    press(page, "Draw a zone")
    click(page, shares("south", np.array([*SQUARE_M[:3], (-1, 1), SQUARE_M[0]])))
    expect(page.get_by_label("Limit")).to_be_focused()
    page.keyboard.type("2.5")
    page.get_by_label("The zone's name").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".label")).to_contain_text(MARKUP)
    box, (x, y) = page.locator(".stage").bounding_box(), shares("south", SQUARE_M)[3]
    to = {"x": x * box["width"], "y": y * box["height"]}
    page.locator(".handle").last.drag_to(page.locator(".stage"), target_position=to)
    press(page, "Draw a blind area")
    click(page, [(0.1, 0.2), (0.2, 0.2), (0.2, 0.6)])
    page.keyboard.press("Enter")
    site = saved(page, desk)
    assert site.zones[MARKUP].max_people_per_m2 == 2.5
    assert site.zones[MARKUP].outline.area == pytest.approx(16, rel=0.1)
    blind_px = [(128, 144), (256, 144), (256, 432)]
    np.testing.assert_allclose(site.cameras["south"].blind_px[0], blind_px, atol=3)


def test_in_a_browser_marks_and_shared_points_put_two_cameras_on_one_floor(page, desk):
    desk = desk()
    for name in TRUE:
        desk.do("set_source", source=f"{name}.mp4")
    visit(page, desk)
    press(page, "Calibration")
    press(page, "Click marks")
    for number, (at, (x, y)) in enumerate(zip(shares("south", MARKS_M), MARKS_M), 1):
        click(page, [at])
        expect(page.get_by_label(f"x of mark {number}")).to_be_focused()
        page.keyboard.type(f"{x:g}")
        page.keyboard.press("Tab")
        page.keyboard.type(f"{y:g}")
    press(page, "Calibrate from marks")
    expect(page.locator("#note")).not_to_contain_text("Click points")
    assert "The lines should lie flat" in page.inner_text("#note")
    expect(page.locator("#panel")).to_contain_text("Error at a mark left out")
    for name in ("east", "Calibrate from people", "By shared points"):
        press(page, name)
    for view, name in enumerate(["east", "south"]):
        click(page, shares(name, SQUARE_M[::2]), view)
    press(page, "Join")
    expect(page.locator("#panel")).to_contain_text("Join it again")
    site = with_zone(desk)
    for name in TRUE:
        np.testing.assert_allclose(floor_of(site, name, SQUARE_M), SQUARE_M, atol=0.35)


def test_in_a_browser_a_real_recording_is_read(page, real_data, tmp_path):
    example = Path(__file__).parents[1] / "examples/pets2009.yaml"
    with Desk(example, tmp_path, root=real_data("PETS2009")) as desk:
        visit(page, desk)
        page.click("[data-step=reading]")
        expect(page.locator(".zone")).to_contain_text(re.compile(r"[1-5] people"))
        expect(page.locator(".outline")).to_have_attribute("data-state", "ok")
