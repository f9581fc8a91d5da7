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
from crowdtool.monitoring.site import Site
from crowdtool.monitoring.states import MOVED
from crowdtool.readout import LEAST_PX_PER_M, fitted_view
from crowdtool.structures import CrowdSample


class Checked(NamedTuple):
    views: EncodedViews
    verdicts: dict[str, Verdict]  # of the cameras that can be used, wholly or in part
    faults: dict[str, Fault]  # of the others
    heads: dict[str, np.ndarray]  # (N, 2) in each usable picture, as shares of width and height


class Cameras:
    """`floor_m` is (N, 3) points spread over the zones."""

    def __init__(
        self, site: Site, floor_m: np.ndarray, model: CrowdInferencer, device: str
    ) -> None:
        self.site, self.network = site, model.network
        # People must be found in each view, to tell them from what covers it.
        self.finder = (
            None if finds_people(self.network) else CrowdInferencer("gauge", device, scale=1)
        )
        self.chests_m, self.sights = dict[str, np.ndarray](), dict[str, Sight]()
        chests_m = floor_m + np.array([0, 0, 1])
        for name, mounted in site.cameras.items():
            # A zone that is in its frame but too far to read must not set the scale of its checks.
            reach_m = min(FARTHEST_M, 1.5 * abs(mounted.camera.intrinsics[1, 1]) / LEAST_PX_PER_M)
            near = np.linalg.norm(chests_m - mounted.camera.centre_m, axis=1) <= reach_m
            if (seen := mounted.camera.sees(chests_m) & near).any():  # else it has nothing to tell
                self.chests_m[name] = chests_m[seen]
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

    def _encoded(self, views: list[CrowdSample]) -> EncodedViews:
        return EncodedViews(self.network, [fitted_view(v, self.chests_m[v.source]) for v in views])

    def _look(self, views: EncodedViews, name: str) -> tuple[np.ndarray, np.ndarray | None]:
        """Heads, as shares of the width and height, and any map of where the model can see."""
        view = views.views[name]
        found = self.finder(view.image)[0] if self.finder else views.in_view(name)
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
