"""What a camera's scene looks like with no one in it, under whatever light there is now.

Pictures are RGB floats at the scale of `clarity`, and masks are (H, W) booleans.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from crowdtool.monitoring.clarity import blurred, grey, grown

_WINDOW_PX = 6.0
_ALIKE = 0.4  # correlation of texture
_FAINTEST = 0.17  # of the texture that there was, the least through which people would show
_TEXTURED = 1.5  # grey levels
_SWAY_PX = 6.0


def _texture(picture: np.ndarray) -> np.ndarray:
    level = grey(picture)
    return blurred(level, 0.8) - blurred(level, 2.4)


def _relit(known: np.ndarray, picture: np.ndarray, same: np.ndarray) -> np.ndarray:
    """`known` under the affine change of colours that fits most of where both show the `same`."""
    if same.sum() < min(2500, same.size / 20):
        return known
    before, now = (cv2.blur(x, (5, 5))[::5, ::5][same[::5, ::5]] for x in (known, picture))
    before = np.column_stack([before, np.full(len(before), 100)])
    change = np.eye(4, 3) * np.median(now, 0) / (np.median(before[:, :3], 0) + 1)
    for _ in range(5):
        errors = np.abs(np.einsum("ni,ij->nj", before, change) - now).sum(1)
        weighed = before / (1 + (errors / (np.median(errors) + 1)) ** 2)[:, None] ** 2
        ridge = weighed[:, 3].sum() / 20 * np.diag([1, 1, 1, 0.01])  # for a scene of one colour
        change = np.linalg.solve(
            np.einsum("ni,nj->ij", weighed, before) + ridge,
            np.einsum("ni,nj->ij", weighed, now) + ridge @ change,
        )
    return cv2.transform(known, (change * [[1], [1], [1], [100]]).T).clip(0, 255)


class _Window:
    """Local means over the pixels that are `usable`."""

    def __init__(self, usable: np.ndarray, sigma_px: float = _WINDOW_PX) -> None:
        self.weights, self.sigma_px = usable.astype(np.float32), sigma_px
        self.total = blurred(self.weights, sigma_px) + 1e-4

    def __call__(self, values: np.ndarray) -> np.ndarray:
        each = (...,) if values.ndim == 2 else (..., None)
        return blurred(values * self.weights[each], self.sigma_px) / self.total[each]

    def rms(self, values: np.ndarray) -> np.ndarray:
        return np.sqrt(self(values * values).clip(0))


def _mean_colour(picture: np.ndarray) -> np.ndarray:
    return cv2.transform(picture, np.full((1, 3), 1 / 3))


class Comparison(NamedTuple):
    textured: np.ndarray  # where the scene has a texture to know it by
    same: np.ndarray  # where that texture shows
    gone: np.ndarray  # where it has given way to something plainer
    shown: np.ndarray  # `same`, or plain floor in its own colour
    shaded: np.ndarray  # darker than the scene, as in a shadow


def _compared(known: np.ndarray, picture: np.ndarray, usable: np.ndarray) -> Comparison:
    mean, was, now = _Window(usable), _texture(known), _texture(picture)
    strength_was, strength = mean.rms(was), mean.rms(now)
    # Squashed, so that the edge of a new shadow does not outvote the grain on both sides of it.
    a, b = (np.tanh(x / (0.5 * s + 0.1)) for x, s in ((was, strength_was), (now, strength)))
    alike = mean(a * b) / (mean.rms(a) * mean.rms(b) + 1e-6)
    same = usable & (alike > _ALIKE) & (alike * strength > 0.8 * _FAINTEST * strength_was)
    # Only what is recognised may say how the light has changed, or a large cover would.
    expected = _relit(known, picture, same & (alike > 1.4 * _ALIKE))
    strength_due, level = mean.rms(_texture(expected)), grey(expected)
    gone = ~same & (strength < np.maximum(_FAINTEST * strength_was - 0.1, 0.5 * strength_due - 1))
    soft, due = blurred(picture, 1.0), blurred(expected, 1.0)
    gain = (_mean_colour(soft) + 1) / (_mean_colour(due) + 1)
    hue_change = _mean_colour(np.abs(soft - due * gain[..., None]))
    shaded = (hue_change < 3 + 0.06 * level * gain) & (gain > 0.25) & (gain < 0.9)
    plain = mean(_mean_colour(np.abs(soft - due)) + 2 * hue_change) < 4 + 0.18 * level
    plain &= (strength < 1.5 * strength_due + 1) & ~gone
    return Comparison(usable & (strength_was > _TEXTURED), same, gone, same | plain, shaded)


def _resembles(picture: np.ndarray, new: np.ndarray, scene: np.ndarray) -> np.ndarray:
    """Where what is `new` has a colour and a roughness that the `scene` has together somewhere."""
    mean, step = _Window(new | scene, 2.5), np.s_[::3, ::3]
    looks = np.dstack([mean(picture), 3 * mean(np.abs(_texture(picture)))])[step]
    examples, like = looks[scene[step]], np.zeros(looks.shape[:2], np.uint8)
    if len(examples):
        asked = looks[grown(new, 3)[step]]
        distances = KDTree(examples[:: len(examples) // 3000 + 1]).query(asked, [4])[0][:, 0]
        like[grown(new, 3)[step]] = distances < 4 + 0.06 * asked[:, :3].mean(1)
    return cv2.resize(like, new.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0


class Background:
    """The reference picture, and a recent one that follows slow changes such as moving shadows.

    What people hid in the reference is learnt once they have left it, if it resembles the rest.
    """

    def __init__(self, picture: np.ndarray, people: np.ndarray) -> None:
        self.reference, self.recent, self.known = picture.copy(), picture.copy(), ~people
        self.first = ~people  # only this vouches for new floor, so that one mistake cannot spread

    def steadied(self, picture: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Shifted onto the reference, since a pole sways by more than a floor's grain."""
        usable = self.known & ~people
        shift_px, strength = cv2.phaseCorrelate(
            *(np.tanh(_texture(x) / 4) * usable for x in (picture, self.reference))
        )
        if strength < 0.1 or not 0.4 < math.hypot(*shift_px) < _SWAY_PX:
            return picture
        move = np.column_stack([np.eye(2), shift_px])
        return cv2.warpAffine(picture, move, people.shape[::-1], borderMode=cv2.BORDER_REPLICATE)

    def compare(self, picture: np.ndarray, people: np.ndarray) -> Comparison:
        usable = self.known & ~people
        found = _compared(self.reference, picture, usable)
        same, shown = found.same, found.shown
        # Texture that has gone is held to the reference, or slow smoke would pass for the scene.
        if (usable & ~shown & ~found.gone).mean() > 0.005:
            recent = _compared(self.recent, picture, usable)
            same, shown = same | (recent.same & ~found.gone), shown | (recent.shown & ~found.gone)
        if (new := ~self.known & ~people).any():
            shown = np.where(new, _resembles(picture, new, self.first & usable & shown), shown)
        return found._replace(same=same, shown=shown & ~people)

    def learn(self, picture: np.ndarray, shown: np.ndarray, clear: np.ndarray) -> None:
        """`clear` is where there is no one, and nothing large enough to hide anyone."""
        # Well inside what was recognised, or the rim of a cover would be learnt bit by bit.
        inside, new = ~grown(~shown, 2 * _WINDOW_PX), clear & ~self.known
        np.copyto(self.recent, picture, where=((inside & clear) | new)[..., None])
        if new.any():
            self.reference[new] = _relit(picture, self.reference, self.known & shown)[new]
            self.known |= new
