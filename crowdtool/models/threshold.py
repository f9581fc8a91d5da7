import torch
from torch import Tensor, nn


class Threshold(nn.Module):
    """The score that a point needs: `fixed`, or if that is None, what `ThresholdHook` chose."""

    tuned: Tensor

    def __init__(self, fixed: float | None, usual: float = 0.5) -> None:
        super().__init__()
        self.fixed, self.lowest = fixed, usual / 5  # tuning looks no lower
        self.register_buffer("tuned", torch.tensor(usual))

    @property
    def value(self) -> float:
        return float(self.tuned) if self.fixed is None else self.fixed
