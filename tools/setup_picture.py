"""Take the manual's picture of the set-up page, on the demo's concourse with its true cameras.

It needs Playwright, and `chromium` on the PATH.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from dashboard_pictures import IMAGES, shot
from PIL import Image
from playwright.sync_api import sync_playwright

from crowdtool.geometry.camera_file import described
from crowdtool.io.images import write_jpeg
from crowdtool.monitoring.demo import Concourse
from crowdtool.web.server import Server
from crowdtool.web.setup.draft import Draft, write_fields
from crowdtool.web.setup.routes import Setup

WIDTH, HEIGHT, GAP = 1440, 800, 16
ZONES = {"Entrance": (-6, -2.5, 2), "Main hall": (-2.5, 2.5, 2.5), "Ticket gates": (2.5, 6, 3)}


def write_site(folder: Path) -> Path:
    concourse, cameras = Concourse(), {}
    for name, picture in concourse.pictures(0.35, 0).items():
        write_jpeg(folder / name / "1.jpg", picture)
        camera = described(concourse.cameras[name])
        cameras[name] = {"source": name, "fps": 1, "calibration": camera}
    zones = {
        name: {"corners_m": [[x0, -3], [x1, -3], [x1, 3], [x0, 3]], "use": "queue"}
        | {"max_people_per_m2": limit}
        for name, (x0, x1, limit) in ZONES.items()
    }
    site = {"name": "Station concourse", "cameras": cameras, "zones": zones}
    write_fields(path := folder / "concourse.yaml", site)
    return path


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        setup = Setup(Draft(write_site(Path(scratch)), Path(scratch)))
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = chromium.new_page(viewport={"width": WIDTH, "height": HEIGHT}, color_scheme="dark")
        page.set_default_timeout(120_000)
        sheet = Image.new("RGB", (WIDTH, 2 * HEIGHT + GAP), "#aab")
        with Server(setup.routes) as server:
            page.goto(server.url)
            page.click("[data-step=calibration]")
            page.wait_for_selector(".message:empty", state="attached")
            sheet.paste(shot(page))
            page.click("[data-step=zones]")
            page.click(".brief >> text=Main hall")
            page.wait_for_selector(".handle")
            sheet.paste(shot(page), (0, HEIGHT + GAP))
        sheet.save(IMAGES / "setup.jpg", quality=85)
