"""Take the manual's pictures of the dashboard and the report, from the demo's own readings.

It needs Playwright, and `chromium` and `pdftoppm` on the PATH.
"""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import Mock, patch

from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from crowdtool.monitoring.demo import Concourse, fullness
from crowdtool.monitoring.description import describe
from crowdtool.monitoring.feeds import Moment
from crowdtool.monitoring.history import FILE, History
from crowdtool.monitoring.monitor import Monitor, Reading
from crowdtool.monitoring.peaks import Peaks
from crowdtool.monitoring.recorder import Recorder
from crowdtool.monitoring.site import Site
from crowdtool.monitoring.times import utc
from crowdtool.web.board import Board
from crowdtool.web.dashboard import dashboard_routes
from crowdtool.web.server import Server

IMAGES = Path(__file__).parents[1] / "docs/images"
WALL, PHONE = (1920, 1080), (390, 844)
DRAWN = "[...document.querySelectorAll('canvas')].every(each => each.hasAttribute('width'))"


@contextmanager
def replayed(site: Site, readings: list[Reading], folder: Path) -> Iterator[tuple[str, float]]:
    """The address of a dashboard that shows the last of the readings, and the time then."""
    history, board, description = (
        History(folder / FILE),
        Board(site),
        describe(site, "gauge-multiview"),
    )
    zero_s = time.time() - readings[-1].time_s
    with Recorder(history, site, description) as recorder, Peaks(history, site.ground()) as peaks:
        for reading in readings:
            dated = replace(reading, time=utc(zero_s + reading.time_s))
            recorder.add(dated)
            peaks.add(recorder.time_of(dated), dated.people_per_m2)
            board.add(dated, time.monotonic() + 3600)  # however slowly the browser starts
    with Server(dashboard_routes(board, history, description)) as server:
        yield server.url, zero_s + readings[-1].time_s + 1


def opened(browser: Browser, url: str, size: tuple[int, int], dark: bool) -> Page:
    page = browser.new_page(
        viewport={"width": size[0], "height": size[1]},
        color_scheme="dark" if dark else "light",
        device_scale_factor=2 if size == PHONE else 1,
        locale="en-GB",
        reduced_motion="reduce",
    )
    page.set_default_timeout(300_000)
    page.goto(url)
    page.click("#sound")
    page.wait_for_selector(".plot", state="attached")
    while not page.evaluate(DRAWN):
        page.wait_for_timeout(500)
    return page


def shot(page: Page) -> Image.Image:
    return Image.open(BytesIO(page.screenshot(animations="disabled"))).convert("RGB")


def side_by_side(pictures: list[Image.Image], height: int) -> Image.Image:
    pictures = [p.resize((p.width * height // p.height, height)) for p in pictures]
    sheet, left = (
        Image.new("RGB", (sum(p.width + 16 for p in pictures) + 16, height + 32), "#aab"),
        16,
    )
    for picture in pictures:
        sheet.paste(picture, (left, 16))
        left += picture.width + 16
    return sheet


def take_pictures(browser: Browser, url: str, folder: Path) -> None:
    with opened(browser, url, WALL, dark=True) as wall:
        shot(wall).save(IMAGES / "dashboard.jpg", quality=88)
    phone = opened(browser, url, PHONE, dark=False)
    screens = [shot(phone)]
    phone.evaluate("scrollTo(0, document.querySelector('#plan').offsetTop - 150)")
    screens.append(shot(phone))
    phone.click("#tab-history")
    phone.wait_for_selector(".past .plot")
    screens.append(shot(phone))
    side_by_side(screens, 1000).save(IMAGES / "dashboard-phone.jpg", quality=88)
    phone.goto(f"{url}report")
    phone.pdf(path=folder / "report.pdf", prefer_css_page_size=True)
    subprocess.run(["pdftoppm", "-png", "-l", "2", "report.pdf", "page"], cwd=folder, check=True)
    pages = [Image.open(path).convert("RGB") for path in sorted(folder.glob("page*.png"))]
    side_by_side(pages, 1100).save(IMAGES / "report.jpg", quality=88)


def demo_readings(folder: Path) -> tuple[Site, list[Reading]]:
    concourse = Concourse()
    monitor = Monitor(concourse.site(folder))
    moments = (Moment(s, dict(concourse.pictures(fullness(s), s))) for s in range(1, 50, 4))
    return monitor.site, list(map(monitor.read, moments))


def main(site: Site, readings: list[Reading], folder: Path) -> None:
    with sync_playwright() as playwright, replayed(site, readings, folder) as (url, now_s):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        # The server's clock stands still, so that the last reading stays the newest.
        with patch("crowdtool.web.dashboard.time", Mock(time=lambda: now_s)):
            take_pictures(browser, url, folder)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(*demo_readings(Path(scratch)), Path(scratch))
