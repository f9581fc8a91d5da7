"""A list of weighted losses, wherever a head takes one."""

import inspect
from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from crowdtool.errors import InputError
from crowdtool.registry import MODELS

LossConfig = dict[str, Any] | Sequence[dict[str, Any]]


def named_terms(name: str, found: Tensor | dict[str, Tensor]) -> dict[str, Tensor]:
    """A loss's result as terms to log: `name` alone, or `name`.PART for each of several."""
    if isinstance(found, Tensor):
        return {name: found}
    return {f"{name}.{part.removeprefix('loss_')}": term for part, term in found.items()}


@MODELS.register_module()
class NoLoss(nn.Module):
    """For a model that only predicts."""

    def forward(self, *arguments: Any) -> Tensor:
        raise InputError("A model with NoLoss can predict, but not train. Give it a loss.")


class WeightedLosses(nn.ModuleList):
    """Calls each loss with the same arguments, and returns every term under its own name."""

    def __init__(self, losses: Sequence[nn.Module], weights: Sequence[float]) -> None:
        super().__init__(losses)
        self.weights, kinds = list(weights), [type(loss).__name__ for loss in losses]
        self.names = [
            f"loss_{kind}" if kinds.count(kind) == 1 else f"loss_{kind}_{index}"
            for index, kind in enumerate(kinds)
        ]

    def forward(self, *arguments: Any) -> dict[str, Tensor]:
        return {
            key: weight * term
            for loss, weight, name in zip(self, self.weights, self.names)
            for key, term in named_terms(name, loss(*arguments)).items()
        }


def _with_weight(config: dict[str, Any]) -> tuple[nn.Module, float | None]:
    """The loss, and the `loss_weight` that is left to apply. Some losses apply their own."""
    kind = MODELS.get(config["type"]) if isinstance(config["type"], str) else config["type"]
    if kind is None or "loss_weight" in inspect.signature(kind.__init__).parameters:
        return MODELS.build(config), None
    weight = (config := dict(config)).pop("loss_weight", None)
    if weight is not None and not (isinstance(weight, int | float) and weight >= 0):
        raise InputError(f"The loss_weight of {kind.__name__} is {weight!r}: give 0 or more.")
    return MODELS.build(config), weight


def build_loss(config: LossConfig) -> nn.Module:
    """From one loss's config or a list of them, each of which may have a `loss_weight`."""
    built = [_with_weight(part) for part in ([config] if isinstance(config, dict) else config)]
    if not built:
        raise InputError("The list of losses is empty, so nothing would be learnt. Add a loss.")
    if isinstance(config, dict) and built[0][1] is None:
        return built[0][0]
    return WeightedLosses([loss for loss, _ in built], [1 if w is None else w for _, w in built])
