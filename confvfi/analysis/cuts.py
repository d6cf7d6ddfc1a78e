"""What happened between two luma planes: nothing, motion, or a cut."""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from confvfi.media.picture import Plane

Patches = NDArray[np.float32]  # a value for each few samples of a thumbnail

_THUMBNAIL_PIXELS = 320 * 240
_PATCH = 4

_NORMAL_WIDTH, _NORMAL_HEIGHT = 64, 48
_CONTRAST = 48
# Added to a thumbnail's deviation, so that the noise of a blank picture does not become structure.
_NOISE_FLOOR = 2.0
# Hand-held footage at 5 fps stays below this mismatch, and unrelated scenes score about 0.9.
_CUT_MISMATCH = 0.55
_PLAINLY_ALIKE = 0.15  # a mean difference, in deviations, that needs no closer look
# Blank pictures have no structure to compare. Their levels must differ by this many deviations.
_NEW_COLOUR = 5


def thumbnail(plane: Plane) -> MatLike:
    """The plane averaged down, which hides noise and a codec's ringing."""
    small = _halve(plane)
    while small.size > _THUMBNAIL_PIXELS:
        small = _halve(small)
    return small


def change(before: MatLike, after: MatLike, depth: int = 8) -> float:
    """How much the busiest patch of two thumbnails differs, in 8-bit levels. A blink counts."""
    patches = cv2.blur(cv2.absdiff(before, after).astype(np.float32), (_PATCH, _PATCH))
    return float(patches.max()) / (1 << depth - 8)


def patch_change(before: MatLike, after: MatLike) -> Patches:
    """The root mean square of the difference of two thumbnails, in each patch."""
    difference = cv2.absdiff(before, after).astype(np.float32)
    return np.sqrt(_halve(_halve(np.square(difference, out=difference))), dtype=np.float32)


def is_cut(before: MatLike, after: MatLike) -> bool:
    """Whether no motion leads from one plane or thumbnail to the other. Exposure does not count."""
    if before.shape != after.shape:
        return True
    spread = cv2.meanStdDev(before)[1].item() + _NOISE_FLOOR
    if cv2.norm(before, after, cv2.NORM_L1) < _PLAINLY_ALIKE * spread * before.size:
        return False
    first, first_mean, first_deviation = _normalised(before)
    second, second_mean, second_deviation = _normalised(after)
    if abs(first_mean - second_mean) > _NEW_COLOUR * (first_deviation + second_deviation):
        return True
    return (
        _mismatch(first, second) > _CUT_MISMATCH
        and _mismatch(first, aligned(second, first)) > _CUT_MISMATCH
    )


def unmatched(before: MatLike, after: MatLike) -> float:
    """The share of a plane that no motion explains."""
    first, second = _normalised(before)[0], _normalised(after)[0]
    return float((cv2.absdiff(first, aligned(second, first)) > _CONTRAST / 3).mean())


def _normalised(plane: MatLike) -> tuple[MatLike, float, float]:
    """A thumbnail at a fixed brightness and contrast, and the mean and deviation that it had."""
    size = (4 * _NORMAL_WIDTH, 4 * _NORMAL_HEIGHT)
    small = _halve(_halve(cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST)))
    mean, deviation = (value.item() for value in cv2.meanStdDev(small))
    deviation += _NOISE_FLOOR
    gain = _CONTRAST / deviation
    even = cv2.addWeighted(small, gain, small, 0, 128 - gain * mean, dtype=cv2.CV_8U)
    return even, mean, deviation


def _mismatch(first: MatLike, second: MatLike) -> float:
    return cv2.norm(first, second, cv2.NORM_L1) / first.size / _CONTRAST


def aligned(moved: MatLike, fixed: MatLike) -> MatLike:
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    estimator.setFinestScale(1)
    # Started from the shift of the whole picture, since a pan may outrun the local search.
    pan, _ = cv2.phaseCorrelate(fixed.astype(np.float32), moved.astype(np.float32))
    flow = estimator.calc(fixed, moved, np.full((*fixed.shape, 2), pan, np.float32))
    rows, columns = np.indices(fixed.shape, np.float32)
    across, down = flow[..., 0] + columns, flow[..., 1] + rows
    return cv2.remap(moved, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _halve(plane: MatLike) -> MatLike:
    """OpenCV has a fast path for an exact factor of two, so an odd row or column is left out."""
    height, width = plane.shape[0] // 2, plane.shape[1] // 2
    if not (height and width):
        return plane
    even = plane[: 2 * height, : 2 * width]
    return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
