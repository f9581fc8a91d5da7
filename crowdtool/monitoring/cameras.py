"""A site's pictures of one moment, through the model's backbone and each camera's checks."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from crowdtool.apis.inferencer import CrowdInferencer
from crowdtool.apis.rigs import EncodedViews, finds_people
from crowdtool.errors import InputError
from crowdtool.io.alignment import read_calibrated
from crowdtool.monitoring.feeds import Moment
from crowdtool.monitoring.floor import FARTHEST_M
from crowdtool.monitoring.sight import Fault, Sight, Verdict
from crowdtool.monitoring.single_views import Setting, SingleViews
from crowdtool.monitoring.site import Site
from crowdtool.monitoring.states import MOVED
from crowdtool.readout import LEAST_PX_PER_M, fitted_view
from crowdtool.readout.arrays import kind_of
from crowdtool.structures import CrowdSample

Views = EncodedViews | SingleViews
_LEVEL_M = 0.3  # within which a single-image model needs a camera's zones to be level


class Checked(NamedTuple):
    views: Views
    verdicts: dict[str, Verdict]  # of the cameras that can be used, wholly or in part
    faults: dict[str, Fault]  # of the others
    heads: dict[str, np.ndarray]  # (N, 2) in each usable picture, as shares of width and height


class Cameras:
    """`floor_m` is (N, 3) points spread over the zones."""

    def __init__(
        self, site: Site, floor_m: np.ndarray, model: CrowdInferencer, device: str
    ) -> None:
        self.site, self.model, self.single = site, model, model.cell_m is None
        # People must be found in each view, to tell them from what covers it. A single-image
        # model finds them, but must also measure them to say where they stand.
        able = kind_of(model.readout) == "people" if self.single else finds_people(model.network)
        self.helper = None if able else CrowdInferencer("gauge", device, scale=1)
        self.settings = dict[str, Setting]()
        self.chests_m, self.sights = dict[str, np.ndarray](), dict[str, Sight]()
        chests_m = floor_m + np.array([0, 0, 1])
        for name, mounted in site.cameras.items():
            # A zone that is in its frame but too far to read must not set the scale of its checks.
            reach_m = min(FARTHEST_M, 1.5 * abs(mounted.camera.intrinsics[1, 1]) / LEAST_PX_PER_M)
            near = np.linalg.norm(chests_m - mounted.camera.centre_m, axis=1) <= reach_m
            if (seen := mounted.camera.sees(chests_m) & near).any():  # else it has nothing to tell
                self.chests_m[name] = chests_m[seen]
                blind = [corners / mounted.camera.size[::-1] for corners in mounted.blind_px]
                self.settings[name] = Setting(float(np.median(floor_m[seen, 2])), blind)
                if self.single and np.ptp(floor_m[seen, 2]) > _LEVEL_M:
                    raise InputError(
                        f"Camera '{name}' sees zones at different heights, and single-image "
                        "weights need a level floor. Use gauge-multiview, or a site for each level."
                    )
                self.sights[name] = Sight(mounted.camera, floor_m[seen])
                if mounted.reference is not None:
                    picture = read_calibrated(
                        mounted.reference, mounted.camera.size, mounted.camera.upright
                    )
                    self.refer_to(name, picture, mounted.reference)

    def refer_to(self, name: str, picture: np.ndarray, source: Path | str) -> None:
        camera = self.site.cameras[name].camera.for_image(picture, source)
        views = self._encoded([CrowdSample(picture, name, camera=camera)])
        self.sights[name].refer_to(picture, self._look(views, name)[0])

    def _encoded(self, views: list[CrowdSample]) -> Views:
        views = [fitted_view(view, self.chests_m[view.source]) for view in views]
        if self.single:
            return SingleViews(self.model, self.helper, views, self.settings)
        return EncodedViews(self.model.network, views)

    def _look(self, views: Views, name: str) -> tuple[np.ndarray, np.ndarray | None]:
        """Heads, as shares of the width and height, and any map of where the model can see."""
        view = views.views[name]
        found = (
            self.helper(view.image)[0] if self.helper and not self.single else views.in_view(name)
        )
        assert found.points is not None
        return found.points / view.size[::-1], found.seen

    def check(self, moment: Moment) -> Checked:
        views, verdicts, faults, found = [], {}, {}, {}
        for name, picture in moment.pictures.items():
            if isinstance(picture, str):
                faults[name] = Fault(picture, moment.causes.get(name, ""))
                continue
            try:
                camera = self.site.cameras[name].for_image(picture, f"Camera '{name}'")
            except InputError as error:
                if not self.site.live:
                    raise
                faults[name] = Fault(MOVED, str(error))  # someone has changed its framing
                continue
            if name in self.sights:
                views.append(CrowdSample(picture, name, camera=camera))
        encoded = self._encoded(views)
        for view in views:
            heads, seen = self._look(encoded, view.source)
            verdict = self.sights[view.source].judge(view.image, heads, moment.time_s, seen)
            if isinstance(verdict, Fault):
                faults[view.source] = verdict
            else:
                verdicts[view.source], found[view.source] = verdict, heads
        return Checked(encoded, verdicts, faults, found)
