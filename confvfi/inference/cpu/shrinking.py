"""`models.planes.working_image` and its pyramid, for a CPU."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from confvfi.inference.cpu.jit import kernel
from confvfi.inference.cpu.lanes import LANES, lanes, load, store
from confvfi.inference.cpu.sampling import MARGIN, allocate, at
from confvfi.inference.cpu.synthesis import BorderedPicture
from confvfi.inference.fields import Floats
from confvfi.models.config import Geometry


def pyramid(source: BorderedPicture, geometry: Geometry, levels: int) -> list[Floats]:
    images = [_working_image(source, geometry)]
    while len(images) < levels:
        _, height, width = images[-1].shape
        images.append(np.empty((3, height // 2, width // 2), np.float32))
        tall, half = (image.reshape(-1, image.shape[2]) for image in images[-2:])
        cv2.resize(tall, half.shape[::-1], half, interpolation=cv2.INTER_AREA)
    return images


def _working_image(source: BorderedPicture, geometry: Geometry) -> Floats:
    picture, (shrink, height, width) = source.picture, geometry
    rows, columns = -(-picture.height // shrink), -(-picture.width // shrink)
    image = np.empty((3, height, width), np.float32)
    _shrink(image[0, :rows], columns, source.luma, shrink, picture.peak, allocate(columns * shrink))
    for target, plane in zip(image[1:], picture.planes[1:], strict=True):
        cv2.resize(plane * np.float32(1 / picture.peak), (columns, rows), target[:rows, :columns])
    image[:, :rows, columns:] = image[:, :rows, columns - 1, None]
    image[:, rows:] = image[:, rows - 1, None]
    return image


@kernel
def _shrink(
    means: Floats, columns: int, luma: NDArray[Any], factor: int, peak: int, sums: Floats
) -> None:
    height, width = luma.shape[1] - 2 * MARGIN, luma.shape[2] - 2 * MARGIN
    for y in range(len(means)):
        sums[width:] = 0
        rows = range(y * factor, min((y + 1) * factor, height))
        for x in range(0, width, LANES):
            total = lanes(0)
            for row in rows:
                total += load(luma, at(luma, 0, row + MARGIN, x + MARGIN))
            store(sums, x, total / (peak * len(rows) * factor), width - x)
        for x in range(
            0, len(sums), LANES
        ):  # each becomes the sum of itself and those to its right
            total = lanes(0)
            for step in range(min(factor, len(sums) - x)):
                total += load(sums, x + step)
            store(sums, x, total, len(sums) - x)
        for x in range(columns):
            means[y, x] = sums[np.uint64(x * factor)]
        means[y, columns - 1] *= factor / (width - (columns - 1) * factor)
