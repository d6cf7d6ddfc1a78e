"""The CPU kernel for the step of `PMCRNet.decode` that follows each decoder."""

from typing import NamedTuple

from confvfi.inference.cpu.jit import helper, kernel
from confvfi.inference.cpu.lanes import LANES, Lanes, load, sqrt, store
from confvfi.inference.cpu.matching import CpuMatch
from confvfi.inference.cpu.sampling import allocate, at, clamp, enlarged, spot_on
from confvfi.inference.engine import PHASE_CHANNELS
from confvfi.inference.fields import Floats, map_indices
from confvfi.models import formulas

_, MASK, RESIDUAL, SOFTNESS, _MAPS = map_indices(taps=2)


class LevelEstimate(NamedTuple):
    path: Floats
    maps: Floats


def doubled(path: Floats) -> Floats:
    """The path on a grid twice as fine, and in its units."""
    finer = allocate(6, 2 * path.shape[1], 2 * path.shape[2])
    _double(finer, path)
    return finer


def refine(path: Floats, evidence: CpuMatch, outputs: Floats, t: float, s: float) -> LevelEstimate:
    """Apply a decoder's outputs. `path` changes in place."""
    maps = allocate(_MAPS, *path.shape[1:])
    _refine(maps, path, *evidence, outputs, allocate(PHASE_CHANNELS, path.shape[2]), t, s)
    return LevelEstimate(path, maps)


@kernel
def _double(finer: Floats, path: Floats) -> None:
    count, height, width = finer.shape
    for y in range(height):
        for x in range(0, width, LANES):
            spot = spot_on(path, y, x, 2, 2)
            for k in range(count):
                store(finer, at(finer, k, y, x), 2 * enlarged(path, k, spot), width - x)


@kernel
def _refine(
    maps: Floats,
    path: Floats,
    steps: Floats,
    energies: Floats,
    outputs: Floats,
    row: Floats,
    t: float,
    s: float,
) -> None:
    _, height, width = path.shape
    area = height * width
    for y in range(height):
        _unpack(row, outputs, y)
        for x in range(0, width, LANES):
            here, left = y * width + x, width - x
            squared = formulas.squared_doubts(load(energies, here), load(energies, area + here))
            motion_doubt, doubt = sqrt(squared[0]), sqrt(squared[1])
            gates = (
                _share(load(row, 6 * width + x), 1),
                _share(load(row, 7 * width + x), 1),
                _share(load(row, 8 * width + x), 1),
                _share(load(row, 9 * width + x), 1),
            )
            for axis in range(2):
                own = axis * area + here
                moved = formulas.advance_path(
                    (load(path, own), load(path, own + 2 * area)),
                    (load(steps, own), load(steps, own + 2 * area)),
                    (
                        motion_doubt * load(row, axis * width + x),
                        motion_doubt * load(row, (2 + axis) * width + x),
                        motion_doubt * load(row, (4 + axis) * width + x),
                    ),
                    gates,
                    s,
                )
                offsets = formulas.path_offsets(moved[0], moved[1], moved[2], t, s)
                for k in range(3):
                    store(path, own + 2 * k * area, moved[k], left)
                for k in range(2):
                    store(maps, own + 2 * k * area, offsets[k], left)
            mask = _share(load(row, 10 * width + x), formulas.fade_odds(t))
            store(maps, MASK * area + here, mask, left)
            store(maps, (MASK + 1) * area + here, 1 - mask, left)
            for k in range(3):
                residual = load(row, (11 + k) * width + x) * doubt * formulas.RESIDUAL_UNIT
                store(maps, (RESIDUAL + k) * area + here, residual, left)
            store(maps, SOFTNESS * area + here, load(row, 14 * width + x) * sqrt(doubt), left)


@helper
def _unpack(row: Floats, outputs: Floats, y: int) -> None:
    """One row of each channel, from the layout of `phases.as_convolution`."""
    cells = outputs[(y + 1) // 2]
    for x in range(row.shape[1]):
        group = cells[(x + 1) // 2, ((y + 1) % 2 * 2 + (x + 1) % 2) * PHASE_CHANNELS :]
        for channel in range(PHASE_CHANNELS - 1):
            row[channel, x] = group[channel]


@helper
def _share(logit: Lanes, prior_odds: float) -> Lanes:
    """A sigmoid. Vector units have no exponential, so it is a short series raised to the 64th."""
    small = clamp(logit, -16, 16) / 64
    odds = 1 + small * (1 + small * (1 / 2 + small * (1 / 6 + small / 24)))
    for _ in range(6):
        odds *= odds
    return odds / (odds + 1 / prior_odds)
