"""A detector, one body for each box, and the sum of their volumes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crowdtool.bodies import Body, load_body
from crowdtool.bodies.body import rotation_matrices
from crowdtool.errors import InputError, check_choice
from crowdtool.models.base import Losses, penalties, summed
from crowdtool.models.estimators.base import Estimator
from crowdtool.models.heads.mesh import Estimate
from crowdtool.models.losses.combined import LossConfig, build_loss
from crowdtool.models.losses.mesh import Figure
from crowdtool.models.person_crops import Crops, bodies_as_seen
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample, Prediction


def _true_boxes(sample: CrowdSample) -> Prediction:
    people = sample.labels.with_volume
    if people.box_px is None:
        raise InputError(f"{sample.source} has no labelled boxes. Use a dataset that has them.")
    return Prediction.of_points(people.head_px, box_px=people.box_px)


@MODELS.register_module()
class MeshEstimator(Estimator):
    """Detects people, fits a body mesh to each, and sums their volumes.

    The detector and the regressor train side by side, the latter on true boxes.

    Args:
        detector: any estimator whose predictions have boxes.
        backbone, neck, regressor: for the crops.
        crop: their height and width.
        people: at most this many crops train in a step, or are predicted at once.
        true_boxes: predict from the labelled boxes. The weights are the same either way.
        body, label_body: SMPL or SMPL-X files, of the bodies to predict and of those that the
            data was simulated with. By default, the built-in body.
    """

    def __init__(
        self,
        detector: dict[str, Any],
        backbone: dict[str, Any],
        regressor: dict[str, Any],
        loss: LossConfig,
        neck: dict[str, Any] | None = None,
        crop: Sequence[int] = (256, 192),
        people: int = 64,
        true_boxes: bool = False,
        body: str | None = None,
        label_body: str | None = None,
        data_preprocessor: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(data_preprocessor)
        self.crop, self.people, self.true_boxes = tuple(crop), people, true_boxes
        self.body = load_body(body)
        self.label_body = self.body if label_body == body else load_body(label_body)
        self.detector = MODELS.build(detector)
        self.build_extractor(backbone, neck)
        sizes = {"in_channels": self.feature_channels, "num_betas": self.body.num_betas}
        self.regressor = MODELS.build({**regressor, **sizes})
        self.criterion = build_loss(loss)
        self.finish(None)

    @property
    def meaning(self) -> dict[str, Any]:
        mean_l = float(self.body.volume_l(self.body.weights.new_zeros(1, self.body.num_betas)))
        return super().meaning | {"crop": list(self.crop), "mean_body_l": round(mean_l, 1)}

    def _regress(self, inputs: Tensor, crops: Crops) -> tuple[list[Estimate], Losses]:
        """Each step's estimate, and the neck's losses."""

        def locate(estimate: Estimate) -> Tensor:
            with torch.autocast(inputs.device.type, enabled=False):
                posed = self.body(estimate.betas, estimate.rotations)
                at = crops.project(posed.markers_m - posed.joints_m[:, :1], estimate.placing)
                return at / crops.half_sides(self.crop)[:, None]

        pyramid = self.features(crops.cut(inputs, self.crop))
        return self.regressor(pyramid, crops.vectors, locate), penalties(pyramid)

    def _figure(self, body: Body, betas: Tensor, rotations: Tensor) -> Figure:
        """Its keypoints are still in metres."""
        posed, alike = body(betas, rotations), self.body is self.label_body
        surface_m = posed.vertices_m if alike else posed.markers_m
        joints_m, keypoints_m, surface_m = (
            x - posed.joints_m[:, :1] for x in (posed.joints_m, posed.keypoints_m, surface_m)
        )
        shared = betas if alike else betas[:, :0]
        return Figure(rotations, joints_m, keypoints_m, body.volume_l(betas), surface_m, shared)

    def _check_label_body(self, samples: list[CrowdSample], betas: Tensor) -> None:
        shares: Any = [s.labels.with_volume.keypoint_volume_l for s in samples]
        shares = np.concatenate(list(filter(len, shares)))
        whole = (shares > 0).all(1)
        if betas.shape[1] != self.label_body.num_betas or not np.allclose(
            self.label_body.volume_l(betas).cpu().numpy()[whole], shares[whole].sum(1), rtol=0.01
        ):
            raise InputError(
                "The data was simulated with another body. Give it as model.label_body."
            )

    def _mesh_loss(self, inputs: Tensor, samples: list[CrowdSample]) -> dict[str, Tensor]:
        seen = [bodies for bodies in map(bodies_as_seen, samples) if len(bodies[0])]
        if not seen:
            return {}
        labels = [inputs.new_tensor(np.concatenate(column)) for column in zip(*seen)]
        rows = torch.randperm(len(labels[0]))[: self.people]
        boxes = [_true_boxes(sample).columns["box_px"] for sample in samples]
        crops = (
            Crops.around(boxes, samples, self.crop[0] / self.crop[1], inputs).pick(rows).jittered()
        )
        (estimates, of_neck), half = self._regress(inputs, crops), crops.side[:, None] / 2
        with torch.autocast(inputs.device.type, enabled=False):
            self._check_label_body(samples, labels[0])
            betas, pose, keypoints_px = (column[rows] for column in labels)
            true = self._figure(self.label_body, betas, rotation_matrices(pose))
            true = true._replace(keypoints=(keypoints_px - crops.centre[:, None]) / half)
            figures = [self._figure(self.body, e.betas, e.rotations) for e in estimates]
            steps = [
                figure._replace(keypoints=crops.project(figure.keypoints, e.placing) / half)
                for figure, e in zip(figures, estimates)
            ]
            return summed(self.criterion(steps, true), of_neck)

    def _with_volumes(self, image: Tensor, sample: CrowdSample, found: Prediction) -> Prediction:
        boxes, litres = found.columns["box_px"], [np.zeros(0)]
        crops = Crops.around([boxes], [sample], self.crop[0] / self.crop[1], image)
        for rows in filter(len, torch.arange(len(boxes)).split(self.people)):
            betas = self._regress(image[None], crops.pick(rows))[0][-1].betas
            litres.append(self.body.volume_l(betas).clamp(min=0).cpu().numpy())
        return Prediction.of_points(**found.columns, point_volume_l=np.concatenate(litres))

    def forward(
        self, inputs: Tensor, data_samples: list[CrowdSample], mode: str = "predict"
    ) -> Any:  # type: ignore[override]
        if check_choice("mode", mode, ("loss", "predict")) == "loss":
            losses = self.detector(inputs, data_samples, mode)
            return {f"box_{k}": v for k, v in losses.items()} | self._mesh_loss(
                inputs, data_samples
            )
        if self.true_boxes:
            found = [_true_boxes(sample) for sample in data_samples]
        else:
            found = [sample.prediction for sample in self.detector(inputs, data_samples, mode)]
        return [
            replace(sample, prediction=self._with_volumes(image, sample, boxes))
            for image, sample, boxes in zip(inputs, data_samples, found)
        ]
