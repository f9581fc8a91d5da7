"""Whether a camera is sending one picture over and over."""

import numpy as np

FROZEN_S = 5.0


class FreezeCheck:
    """Call `frozen` with each of one camera's pictures, in order."""

    def __init__(self) -> None:
        self.changed_s, self.pixels = -np.inf, np.zeros(0)

    def frozen(self, image: np.ndarray, time_s: float) -> bool:
        """A sensor's noise changes most pixels. A clock drawn over a stuck picture changes few."""
        pixels = image[::5, ::5, 1]
        if pixels.shape != self.pixels.shape or (pixels != self.pixels).mean() > 0.02:
            self.pixels, self.changed_s = pixels.copy(), time_s
        return time_s - self.changed_s >= FROZEN_S
