"""Adversarial domain adaptation, around either estimator."""

from typing import Any

import torch
import torch.nn.functional as F
from mmengine.model import BaseModel
from torch import Tensor

from crowdtool.errors import InputError
from crowdtool.models.base import penalties, summed
from crowdtool.registry import MODELS
from crowdtool.structures import Sample, views_of


@MODELS.register_module()
class DomainAdapter(BaseModel):
    """A discriminator learns to tell source from target features, and the extractor to fool it.

    The estimator's own losses apply to whichever samples have labels.

    Args:
        weight: the discriminator's gradient reaches the extractor reversed, and this much as large.
    """

    def __init__(
        self, estimator: dict[str, Any], discriminator: dict[str, Any], weight: float = 0.1
    ) -> None:
        inner = MODELS.build(estimator)
        super().__init__(inner.data_preprocessor)
        self.estimator, self.weight = inner, weight
        self.discriminator = MODELS.build(
            discriminator, default_args={"in_channels": inner.feature_channels}
        )

    def forward(
        self, inputs: Tensor, data_samples: list[Sample] | None = None, mode: str = "tensor"
    ) -> Any:
        if mode != "loss":
            return self.estimator(inputs, data_samples, mode)
        samples, pyramid = data_samples or [], self.estimator.extract(inputs)
        images = [sample for sample in samples for _ in views_of(sample)]
        if len({view.size for s in samples for view in views_of(s)}) > 1:
            raise InputError(
                "Adaptation needs crops of one size, or padding would betray the domain."
            )
        is_target = torch.tensor([sample.target_domain for sample in images], device=inputs.device)
        features = pyramid[0]
        reversed_features = (1 + self.weight) * features.detach() - self.weight * features
        logits = self.discriminator(reversed_features).float()
        logits = logits.reshape(len(logits), 2, -1)
        errors = F.cross_entropy(
            logits, is_target.long()[:, None].expand(-1, logits.shape[2]), reduction="none"
        ).mean(1)
        # Each domain weighs a half, however many of the batch it has.
        peers = torch.where(is_target, is_target.sum(), (~is_target).sum())
        losses = summed({"loss_domain": (errors / peers).sum() / 2}, penalties(pyramid))
        if labelled := [index for index, sample in enumerate(images) if sample.people is not None]:
            known = [sample for sample in samples if sample.people is not None]
            losses = summed(losses, self.estimator.loss([x[labelled] for x in pyramid], known))
        return losses
