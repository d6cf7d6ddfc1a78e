"""What `PMCRNet.decode` does around each decoder, fused for a CPU."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from confvfi.inference.cpu.jit import kernel
from confvfi.inference.cpu.matching import Evidence, path_offsets
from confvfi.inference.cpu.rows import clamp
from confvfi.inference.engine import Floats
from confvfi.models import formulas

_CONTEXT_CHANNELS = 13


class Estimate(NamedTuple):
    path: Floats
    mask: Floats
    residual: Floats
    softness: Floats


def first_inputs(features: tuple[Floats, ...], t: float, s: float) -> Floats:
    """Features and decoder inputs have their channels last."""
    times = np.broadcast_to(
        np.array(formulas.time_cues(t, s), float32), (*features[0].shape[:2], 2)
    )
    return np.concatenate([*features, times], 2)


def later_inputs(
    features: tuple[Floats, ...], images: tuple[Floats, ...], last: Estimate, t: float, s: float
) -> Floats:
    height, width, channels = features[0].shape
    inputs = np.empty((height, width, len(features) * channels + _CONTEXT_CHANNELS + 2), float32)
    _assemble(inputs, features, images, path_offsets(last.path, t, s), *last[:3], t, s)
    return inputs


def refine(path: Floats, evidence: Evidence, outputs: Floats, t: float, s: float) -> Estimate:
    """Changes `path` in place."""
    with np.errstate(over="ignore"):  # an infinite odds is a share of zero
        odds = np.exp(-outputs[6:11])
    odds[4] /= formulas.fade_odds(t)
    shares = 1 / (1 + odds)
    doubt = _advance(path, evidence.cues, evidence.energies, outputs, shares, s)
    residual = outputs[11:14] * (doubt * formulas.RESIDUAL_UNIT)
    return Estimate(path, shares[4:], residual, outputs[14:] * np.sqrt(doubt))


@kernel
def _advance(
    path: Floats, steps: Floats, energies: Floats, outputs: Floats, gates: Floats, s: float
) -> Floats:
    _, height, width = path.shape
    motion_doubt, picture_doubt = np.empty(width, float32), np.empty((height, width), float32)
    moved = np.empty((3, width), float32)
    for y in range(height):
        for x in range(width):
            squared = formulas.squared_doubts(energies[0, y, x], energies[1, y, x])
            motion_doubt[x], picture_doubt[y, x] = np.sqrt(squared[0]), np.sqrt(squared[1])
        for i in range(2):
            for x in range(width):
                doubt = motion_doubt[x]
                moved[0, x], moved[1, x], moved[2, x] = formulas.advance_path(
                    (path[i, y, x], path[2 + i, y, x]),
                    (steps[i, y, x], steps[2 + i, y, x]),
                    (
                        doubt * outputs[i, y, x],
                        doubt * outputs[2 + i, y, x],
                        doubt * outputs[4 + i, y, x],
                    ),
                    (gates[0, y, x], gates[1, y, x], gates[2, y, x], gates[3, y, x]),
                    s,
                )
            for part in range(3):
                for x in range(width):
                    path[2 * part + i, y, x] = moved[part, x]
    return picture_doubt


@kernel
def _assemble(
    inputs: Floats,
    features: tuple[Floats, ...],
    images: tuple[Floats, ...],
    offsets: Floats,
    path: Floats,
    mask: Floats,
    residual: Floats,
    t: float,
    s: float,
) -> None:
    height, width, channels = features[0].shape
    context = len(features) * channels
    picture = residual.copy()
    for frame in range(len(features)):
        source, image, start = features[frame], images[frame], np.uint64(frame * channels)
        for y in range(height):
            for x in range(width):
                column = clamp(
                    float32(x) + offsets[2 * frame, y, x], float32(0), float32(width - 1)
                )
                row = clamp(
                    float32(y) + offsets[2 * frame + 1, y, x], float32(0), float32(height - 1)
                )
                left, top = min(int(column), width - 2), min(int(row), height - 2)
                across, down = column - float32(left), row - float32(top)
                d = across * down
                b, c, a = across - d, down - d, float32(1) - across - down + d
                x0, x1, y0, y1 = (
                    np.uint64(left),
                    np.uint64(left + 1),
                    np.uint64(top),
                    np.uint64(top + 1),
                )
                for k in range(np.uint64(channels)):
                    upper = a * source[y0, x0, k] + b * source[y0, x1, k]
                    inputs[y, x, start + k] = upper + c * source[y1, x0, k] + d * source[y1, x1, k]
                if frame < 2:
                    weight = float32(1) - mask[0, y, x] if frame else mask[0, y, x]
                    for k in range(3):
                        upper = a * image[k, y0, x0] + b * image[k, y0, x1]
                        picture[k, y, x] += weight * (
                            upper + c * image[k, y1, x0] + d * image[k, y1, x1]
                        )
    times = formulas.time_cues(t, s)
    for y in range(height):
        for x in range(width):
            for k in range(6):
                inputs[y, x, context + k] = path[k, y, x] / 2
            inputs[y, x, context + 6] = mask[0, y, x]
            for k in range(3):
                inputs[y, x, context + 7 + k] = residual[k, y, x] / formulas.RESIDUAL_UNIT
                inputs[y, x, context + 10 + k] = formulas.centred(picture[k, y, x])
            inputs[y, x, -2], inputs[y, x, -1] = times
