"""A decoder's inputs as `PMCRNet.decode` joins them, fused for a CPU. Channels come last."""

import numpy as np
from numpy import float32

from confvfi.inference.cpu.jit import helper, kernel
from confvfi.inference.cpu.lanes import LANES, load, store
from confvfi.inference.cpu.refining import MASK, RESIDUAL, LevelEstimate
from confvfi.inference.cpu.sampling import at, mix
from confvfi.inference.fields import Floats
from confvfi.models import formulas

_CONTEXT_CHANNELS = 13


def first_inputs(features: tuple[Floats, ...], t: float, s: float) -> Floats:
    times = np.full((*features[0].shape[:2], 2), formulas.time_cues(t, s), float32)
    return np.concatenate([*features, times], 2)


def later_inputs(
    features: tuple[Floats, ...],
    images: tuple[Floats, ...],
    last: LevelEstimate,
    t: float,
    s: float,
) -> Floats:
    height, width, channels = features[0].shape
    inputs = np.empty((height, width, len(features) * channels + _CONTEXT_CHANNELS + 2), float32)
    _assemble(inputs, features, images, *last, t, s)
    return inputs


@kernel
def _assemble(
    inputs: Floats,
    features: tuple[Floats, ...],
    images: tuple[Floats, ...],
    path: Floats,
    maps: Floats,
    t: float,
    s: float,
) -> None:
    height, width, channels = features[0].shape
    context = len(features) * channels
    for y in range(height):
        for x in range(width):
            down = formulas.path_offsets(path[1, y, x], path[3, y, x], path[5, y, x], t, s)
            across = formulas.path_offsets(path[0, y, x], path[2, y, x], path[4, y, x], t, s)
            spots = (
                (_between(y + down[0], height), _between(x + across[0], width)),
                (_between(y + down[1], height), _between(x + across[1], width)),
                (_between(y + down[2], height), _between(x + across[2], width)),
            )
            for frame, source in enumerate(features):
                (top, below), (left, right) = spots[frame]
                for k in range(0, channels, LANES):
                    upper, lower = at(source, top, left, k), at(source, top + 1, left, k)
                    warped = mix(
                        mix(load(source, upper), load(source, upper + channels), right),
                        mix(load(source, lower), load(source, lower + channels), right),
                        below,
                    )
                    # What spills over is written again by the channels that follow.
                    start = frame * channels + k
                    store(inputs, at(inputs, y, x, start), warped, inputs.shape[2] - start)
            own, mask = inputs[y, x, context:], maps[MASK, y, x]
            for k in range(6):
                own[k] = path[k, y, x] / 2
            own[6] = mask
            for k in range(3):
                residual = maps[RESIDUAL + k, y, x]
                picture = mix(_read(images[1][k], spots[1]), _read(images[0][k], spots[0]), mask)
                own[7 + k] = residual / formulas.RESIDUAL_UNIT
                own[10 + k] = formulas.centred(picture + residual)
            own[13], own[14] = formulas.time_cues(t, s)


@helper
def _between(position: float, size: int) -> tuple[int, float32]:
    position = min(position, size - 1.0) if position > 0 else 0.0  # NaN becomes 0
    first = min(int(position), size - 2)
    return first, float32(position - first)


@helper
def _read(plane: Floats, spot: tuple[tuple[int, float32], ...]) -> float32:
    (top, below), (left, right) = spot
    y, x, one = np.uint64(top), np.uint64(left), np.uint64(1)
    upper = mix(plane[y, x], plane[y, x + one], right)
    return float32(mix(upper, mix(plane[y + one, x], plane[y + one, x + one], right), below))
