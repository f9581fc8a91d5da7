"""A rig's views, encoded once to be read in several ways."""

from collections.abc import Sequence
from typing import Any

from crowdtool.geometry import Grid
from crowdtool.models import SharedFinder
from crowdtool.structures import CrowdSample, Prediction, RigSample


def finds_people(model: Any) -> bool:
    """Whether a multi-view model also has a head for single views."""
    return isinstance(model.backbone, SharedFinder) or bool(model.image_head)


class EncodedViews:
    """Views that have been through a multi-view model's backbone, each named by its `source`."""

    def __init__(self, model: Any, views: Sequence[CrowdSample]) -> None:
        self.model, self.views = model, {view.source: view for view in views}
        self.pyramid = model.extract(model.data_preprocessor(views)["inputs"]) if views else []

    def _features(self, names: Sequence[str]) -> list[Any]:
        rows = [list(self.views).index(name) for name in names]
        whole = rows == list(range(len(self.views)))
        return self.pyramid if whole else [level[rows] for level in self.pyramid]

    def in_view(self, name: str) -> Prediction:
        """The people in one view, from a model that `finds_people`."""
        grid, pyramid = Grid(self.views[name].size, self.model.stride), self._features([name])
        if isinstance(self.model.backbone, SharedFinder):
            return self.model.backbone.found(pyramid, grid)
        return self.model.image_head.predict(pyramid[:1], [grid])[0]

    def on_ground(self, names: Sequence[str], ground: Grid) -> Prediction:
        sample = RigSample([self.views[name] for name in names], ground)
        return self.model.predict_rig(self._features(names), sample).prediction
