"""A camera that pans at a known speed, so that any picture tells which instant it shows."""

import cv2
import numpy as np

from confvfi.media.picture import Picture, Plane

WIDTH, HEIGHT = 640, 360
_SPEED = 110  # pixels a second; whole pixels a frame would cost an encoder almost nothing
_BAND, _MARGIN = slice(HEIGHT // 2 - 12, HEIGHT // 2 + 12), 64


class Landscape:
    def __init__(self, seconds: float) -> None:
        rng, width = np.random.default_rng(0), WIDTH + round(_SPEED * seconds)
        layers = [
            cell**0.7
            * cv2.resize(
                rng.standard_normal((HEIGHT // cell + 2, width // cell + 2), np.float32),
                (width, HEIGHT),
                interpolation=cv2.INTER_CUBIC,
            )
            for cell in (5, 14, 40)
        ]
        relief = np.sum(layers, axis=0)
        self._ground = np.clip(128 + 45 * relief / relief.std(), 16, 235).astype(np.uint8)
        self._grey = np.full((HEIGHT // 2, WIDTH // 2), 128, np.uint8)

    def picture(self, instant: float) -> Picture:
        return Picture(self._view(instant), self._grey, self._grey)

    def instant(self, luma: Plane) -> float:
        """The instant that a picture shows."""
        band = _full_size(luma)[_BAND, _MARGIN:-_MARGIN]
        errors = cv2.matchTemplate(self._ground[_BAND], band, cv2.TM_SQDIFF)[0]
        best = 1 + int(errors[1:-1].argmin())
        left, middle, right = map(float, errors[best - 1 : best + 2])
        return (best + (left - right) / 2 / (left - 2 * middle + right) - _MARGIN) / _SPEED

    def psnr(self, luma: Plane, instant: float) -> float:
        return cv2.PSNR(_full_size(luma), self._view(instant))

    def _view(self, instant: float) -> Plane:
        centre = (WIDTH - 1) / 2 + _SPEED * instant, (HEIGHT - 1) / 2
        return np.asarray(cv2.getRectSubPix(self._ground, (WIDTH, HEIGHT), centre))


def _full_size(luma: Plane) -> Plane:
    return np.asarray(cv2.resize(luma, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC))
