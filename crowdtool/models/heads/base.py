"""What our heads share: they end in arrays, which `crowdtool.readout` turns into predictions."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.base import Head, Pyramid
from crowdtool.readout import Settings, read
from crowdtool.structures import Prediction


class ArrayHead(nn.Module):
    """A head that defines `arrays` and `readout` predicts alike in torch and, exported, in ONNX."""

    def each(self, pyramid: Pyramid) -> Sequence[Any]:
        """The output of each sample in the batch."""
        return self(pyramid).unbind()

    def arrays(self, output: Any, size: tuple[int, int]) -> dict[str, Tensor]:
        """One sample's output by name. Its finest features have `size` cells, without padding."""
        return {"maps": output}

    @property
    def readout(self) -> Settings:
        """The settings with which `crowdtool.readout.read` reads those arrays."""
        raise NotImplementedError

    def read(self, output: Any, grid: Grid) -> Prediction:
        arrays = {name: x.numpy(force=True) for name, x in self.arrays(output, grid.size).items()}
        return read(arrays, grid, self.readout)

    def predict(self, pyramid: Pyramid, grids: Sequence[Grid]) -> list[Prediction]:
        return [self.read(output, grid) for output, grid in zip(self.each(pyramid), grids)]


class MapArrayHead(ArrayHead):
    """One whose output is maps on the grid of its features, so that it is also a `MapHead`."""

    def decode(self, maps: Tensor, grid: Grid) -> Prediction:
        return self.read(maps, grid)

    def predict(self, pyramid: Pyramid, grids: Sequence[Grid]) -> list[Prediction]:
        return [self.decode(maps, grid) for maps, grid in zip(self.each(pyramid), grids)]


def readout_of(head: Head) -> Settings | None:
    """None for a head with a `predict` or `decode` of its own, which no read-out would match."""
    if not isinstance(head, ArrayHead):
        return None
    own = (kind for kind in type(head).__mro__ if kind.__module__ != __name__)
    return None if any(vars(kind).keys() & {"predict", "decode"} for kind in own) else head.readout
