"""The dashboard in a real browser."""

from io import BytesIO
from itertools import combinations

import numpy as np
import pytest
from control_room import COLOURS, MARKUP, Room, cameras_of, zones_of
from PIL import Image
from playwright.sync_api import expect
from shifts import eventually

WALL, PHONE = {"width": 1920, "height": 1080}, {"width": 390, "height": 844}
LAPTOP = {"width": 1280, "height": 720}
PLACES = ["stairs", "escalator", "footbridge", "concourse", "gateline", "information"]
LONG_NAMES = [
    f"{side} interchange {place}, paid side" for side in ("North", "South") for place in PLACES
]
LONG_NAMES[2] = "Bahnhofsvorplatzunterquerung"
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture
def page(chromium):
    """It fails the test if a script throws, or asks anything of another host."""
    context, faults = chromium.new_context(viewport=LAPTOP, reduced_motion="reduce"), []
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda r: r.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(r)
    )
    yield page
    context.close()
    assert not faults


def until(page, expression):
    eventually(lambda: page.evaluate(expression))


def boxes(page, selector):
    return page.eval_on_selector_all(
        selector,
        "all => all.filter(e => e.checkVisibility({visibilityProperty: true}))"
        ".map(e => e.getBoundingClientRect().toJSON())",
    )


def test_neighbours_do_not_cover_the_outline_of_a_zone_in_alarm_or_blind(page, tmp_path):
    page.set_viewport_size(WALL)
    names = [f"z{n}" for n in range(15)]  # z4 and z10 have a neighbour on every side
    with Room(tmp_path, names) as room:
        room.hold(5, 0, z4=6, z10=None)
        page.goto(room.server.url)
        expect(page.locator("#plan .outline[data-state=alarm]")).to_have_count(1)
        page.add_style_tag(content=".labels, canvas { display: none }")
        screen = np.array(Image.open(BytesIO(page.screenshot())).convert("RGB"), int)
        for stage in ("#plan", ".camera:first-child"):
            for state in ("alarm", "unknown"):
                corners = page.eval_on_selector(
                    f"{stage} .outline[data-state={state}]",
                    "e => [...e.points].map(p => p.matrixTransform(e.getScreenCTM()))"
                    ".map(p => [p.x, p.y])",
                )
                corners = np.array(corners)
                inwards = corners.mean(0) - corners
                corners += 3 * inwards / np.abs(inwards)
                sides = np.linspace(corners, np.roll(corners, 1, 0), 30)[3:-3].reshape(-1, 2)
                red, green, blue = screen[tuple(sides.astype(int).T[::-1])].T
                assert not (green > np.maximum(red, blue) + 15).any()
                assert state == "unknown" or (red > green + 100).mean() > 0.9


def test_an_open_page_follows_a_restart_with_an_edited_site(page, tmp_path):
    def colours():
        found = page.eval_on_selector_all(
            ".camera",
            "all => all.map(e => [e.querySelector('h2').textContent,"
            "...e.querySelector('canvas').getContext('2d').getImageData(9, 9, 1, 1).data])",
        )
        return [(name, np.allclose(colour[:3], COLOURS[name], atol=9)) for name, *colour in found]

    with Room(tmp_path) as room:
        room.hold(1, 2)
        page.goto(room.server.url)
        expect(page.locator(".meter").first).to_have_text("Density2.0 of 4 /m²50%")
        eventually(lambda: colours() == [("east", True), ("west", True)])
        edition = page.evaluate("fetch('api/site').then(r => r.json()).then(s => s.edition)")
    edits = {
        "zones": zones_of([MARKUP, "gate"], limit=2.5),
        "cameras": cameras_of(["west", "east"]),
    }
    with Room(tmp_path, port=room.server.port, start_s=room.shift.start_s + 60, **edits) as room:
        room.hold(1, 2, gate=2.2)
        expect(page.locator(".zone h2")).to_have_text(["gate", MARKUP])
        expect(page.locator(".meter").first).to_have_text("Density2.2 of 2.5 /m²88%")
        eventually(lambda: colours() == [("west", True), ("east", True)])
        assert room.ask(f"/cameras/0.jpg?edition={edition}")[0] == 409
        expect(page.locator("#recent")).to_contain_text("The monitor was stopped")
    assert page.locator("img[src=x]").count() == 0


def test_twelve_long_names_are_legible_on_a_wall_and_on_a_phone(page, tmp_path):
    with Room(tmp_path, zones=zones_of(LONG_NAMES, across=4)) as room:
        room.hold(5, **{LONG_NAMES[7]: 6, LONG_NAMES[2]: 3.6})
        page.goto(room.server.url)
        expect(page.locator(".zone h2").first).to_have_text(LONG_NAMES[7])
        expect(page.locator(".zone h2").nth(1)).to_have_text(LONG_NAMES[2])
        for size in (WALL, PHONE):
            page.set_viewport_size(size)
            page.evaluate("new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))")
            assert len(boxes(page, "#plan .label")) == 12
            for a, b in combinations(boxes(page, ".label"), 2):
                across = min(a["right"], b["right"]) - max(a["left"], b["left"])
                assert across <= 0 or min(a["bottom"], b["bottom"]) <= max(a["top"], b["top"])
            figures = boxes(
                page, ".zone :is(h2, .pill, .share, .meter > *), #banner button, .stage"
            )
            assert all(box["left"] >= 0 and box["right"] <= size["width"] for box in figures)
            assert size == PHONE or all(box["bottom"] <= size["height"] for box in figures)
            assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
            broken = page.eval_on_selector_all(
                ".zone h2, .label:not([data-form=cut]) span, #headline",
                """all => all.flatMap(e => [...e.textContent.matchAll(/\\w+/g)].filter(word => {
                  const range = new Range();
                  range.setStart(e.firstChild, word.index);
                  range.setEnd(e.firstChild, word.index + word[0].length);
                  return range.getClientRects().length > 1;
                }))""",
            )
            assert not broken
            assert size == PHONE or len(boxes(page, "#plan .label span")) == 12


def test_the_banner_names_zones_and_cameras_and_does_not_scroll_away(page, tmp_path, monkeypatch):
    monkeypatch.setattr("crowdtool.web.board.START_UP_S", 1e9)
    page.set_viewport_size(PHONE)
    with Room(tmp_path, ["gate", "hall", "ramp", "stairs"]) as room:
        page.goto(room.server.url)
        expect(page.locator("#banner")).to_contain_text("Starting")
        expect(page.locator(".zone .pill")).to_have_text(["Starting"] * 4)
        room.receivers["pager"] = {"waiting": 2, "failure": "It refuses the connection."}
        room.hold(5, hall=5, ramp=None, stairs=3.6, faults=["west"])
        expect(page.locator("#headline")).to_contain_text("Alarm in hall: density is 5.0")
        for words in ("Warning: stairs", "Not seen: ramp", "Camera dead: west", "delivered: pager"):
            expect(page.locator("#details")).to_contain_text(words)
        expect(page.locator(".camera").last).to_contain_text("Wrong <b>password</b>.")
        # Each state has a word and a shape, as well as a colour.
        expect(page.locator(".zone .pill")).to_have_text(["Alarm", "Warning", "Unknown", "OK"])
        shapes = page.eval_on_selector_all("#plan use", "all => all.map(e => e.href.baseVal)")
        assert len(set(shapes)) == 4
        assert page.evaluate("scrollTo(0, 1e5), scrollY") > 500
        [banner] = boxes(page, "#banner")
        assert 0 <= banner["top"] < banner["bottom"] < PHONE["height"] / 3


def test_an_alarm_rings_and_stays_until_it_is_acknowledged(page, tmp_path):
    page.add_init_script(
        "window.tones = 0; const {start} = OscillatorNode.prototype;"
        "OscillatorNode.prototype.start = function (at) { tones++; start.call(this, at) }"
    )
    with Room(tmp_path) as room:
        room.hold(1)
        page.goto(room.server.url)
        page.click("#site-name")
        expect(page).to_have_title("Pont Neuf")
        expect(page.locator("#sound")).to_have_text("Sound is on")
        assert page.evaluate("tones") == 0
        room.hold(5, 6)
        expect(page).to_have_title("ALARM: gate · Pont Neuf")
        until(page, "tones >= 4")
        room.hold(12)
        page.reload()
        expect(page.locator("#headline")).to_contain_text("Alarm in gate ended at")
        expect(page.locator(".zone .pill")).to_have_text("OK")
        page.click("#acknowledge")
        page.fill("[name=who]", MARKUP)
        page.keyboard.press("Enter")
        expect(page).to_have_title("Pont Neuf")
        expect(page.locator("#recent")).to_contain_text(f"Acknowledged by {MARKUP}")
        assert room.history.standing() == []


def test_going_stale_leaves_an_alarm_red_and_nothing_else_safe(page, tmp_path):
    def check():
        expect(page.locator("#details")).to_contain_text("Stale")
        expect(page.locator(".zone .pill")).to_have_text(["Alarm", "Unknown"])
        expect(page.locator(".share")).to_have_text(["–", "–"])
        expect(page.locator("#banner")).to_have_css("background-color", "rgb(214, 32, 47)")
        assert page.title().startswith("ALARM") and not boxes(page, "#live [data-state=ok]")

    page.clock.install()
    with Room(tmp_path, ["gate", "hall"]) as room:
        room.hold(5, hall=6, age_s=60)  # the monitor says that it is stuck
        page.goto(room.server.url)
        check()
        room.hold(1, hall=6)
        expect(page.locator(".share")).to_have_text(["150%", "25%"])
    page.clock.fast_forward("02:00:00")  # and now it has gone
    check()


def test_the_plan_stays_drawn_while_its_next_picture_is_on_the_way(page, tmp_path):
    canvas = "document.querySelector('#plan canvas').getContext('2d')"
    opacity = f"{canvas}.getImageData(300, 250, 1, 1).data[3]"
    held = []
    with Room(tmp_path) as room:
        room.hold(1, 1)
        page.goto(room.server.url)
        expect(page.locator("#plan .stage:not(.old) .outline")).to_have_count(1)
        until(page, f"{opacity} > 0")
        page.route("**/plan.png*", lambda route: held.append(route))
        faint = page.evaluate(opacity)
        room.hold(1, 3)
        expect(page.locator(".share")).to_have_text("75%")
        eventually(lambda: page.evaluate("1") and held)
        assert page.evaluate(opacity) == faint
        expect(page.locator("#plan canvas")).to_have_css("opacity", "1")
        page.unroute("**/plan.png*")
        until(page, f"{opacity} > {faint}")


def test_signing_in_beside_another_applications_cookie(page, tmp_path):
    token, pasted = "fish&chips=5 for #1;%41", "salt&vinegar=1+1&more"
    with Room(tmp_path / "a", token=token) as room, Room(tmp_path / "b", token=pasted) as other:
        room.hold(1), other.hold(1)
        page.goto(room.server.url)
        page.evaluate("""document.cookie = 'settings={"a": [1, 2], "b": "c d"}'""")
        page.fill("[name=token]", token)
        page.keyboard.press("Enter")
        expect(page.locator("#headline")).to_have_text("Every zone is within its limits.")
        page.goto(f"{other.server.url}?token={pasted}")
        expect(page.locator("#headline")).to_have_text("Every zone is within its limits.")
        assert page.url == other.server.url
        page.goto(room.server.url)
        expect(page.locator("#headline")).to_have_text("Every zone is within its limits.")


def test_any_stored_period_and_its_report(page, tmp_path):
    start_s = 1_750_000_000  # 15 June 2025, 15:06:40 in UTC
    with Room(tmp_path, port=None, start_s=start_s) as room:
        room.hold(10, 5)
        room.hold(10, 1)
    with Room(tmp_path) as room:
        room.hold(3, 2)
        page.goto(f"{room.server.url}#history")
        expect(page.locator(".past dd").first).to_have_text("2.00 people per m²")
        page.click("#spans >> text=All")
        expect(page.locator(".past dd").first).to_have_text("5.00 people per m²")
        expect(page.locator("#past-episodes")).to_contain_text("The monitor was stopped")
        page.fill("#to", "2025-06-17T00:00")
        expect(page.locator("#spans [aria-current=true]")).to_have_count(0)
        page.click("#measures >> text=Head count")
        expect(page.locator(".past dd").first).to_have_text("100 people")
        page.goto(room.server.url + page.get_attribute("#report", "href"))
        expect(page.locator(".finding")).to_contain_text("gate was over a limit for 10 s.")
