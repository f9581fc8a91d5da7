"""What `crowdtool predict` returns for a sample, so that a test can score the same thing."""

from dataclasses import replace
from typing import Any

import torch

from crowdtool.errors import InputError
from crowdtool.models.estimators.domain_adapter import DomainAdapter
from crowdtool.models.estimators.image import ImageEstimator
from crowdtool.models.estimators.people import PeopleEstimator
from crowdtool.readout import fitted_rig, predict_image, predict_resized, seen_ground
from crowdtool.readout.images import is_gauges
from crowdtool.structures import Prediction, RigSample, Sample


@torch.no_grad()
def predict_deployed(model: Any, sample: Sample, scale: float | None = None) -> Prediction:
    """In the sample's own pixels or metres. `scale` resizes its images first.

    A benchmark gives the model each image as its dataset sized it. Here the read-out chooses.
    """
    model = model.estimator if isinstance(model, DomainAdapter) else model

    def predict(fitted: Sample) -> Prediction:
        return model.test_step([fitted])[0].prediction

    if isinstance(sample, RigSample):
        if (found := predict(fitted_rig(sample, scale))) is None:
            raise InputError(
                "This model was trained with image_only, so it cannot read the ground. "
                "Train a whole model from its checkpoint."
            )
        # What the cameras recorded decides what is seen, however the views were resized.
        return replace(found, seen=seen_ground(sample.cameras, sample.ground))
    if isinstance(model, ImageEstimator) and model.readout and is_gauges(model.readout):
        bodies = model.run_bodies if isinstance(model, PeopleEstimator) else None
        return predict_image(
            model.run, sample.image, model.stride, model.readout, scale, bodies, sample.camera
        )
    return predict_resized(predict, sample, scale)
