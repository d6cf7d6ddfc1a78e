"""What `PMCRNet.decode` does around each decoder, fused for a GPU.

An estimate is one tensor, whose channels begin at the constants below.
"""

from collections.abc import Sequence

import torch
import triton
import triton.language as tl
from torch import Tensor

from confvfi.inference import engine
from confvfi.inference.cuda.jit import Block, blocks, formulas, kernel, locate, pixels, sample
from confvfi.models.network import RelativeTimes
from confvfi.models.synthesis import Synthesis

_OFFSETS, _WEIGHTS, _RESIDUAL, _SOFTNESS, _CHANNELS = map(tl.constexpr, (6, 12, 14, 17, 18))
_PHASE = tl.constexpr(engine.PHASE_CHANNELS)
_PIXELS = tl.constexpr(32)
PADDED_CONTEXT = tl.constexpr(16)


def no_estimate(like: Tensor) -> Tensor:
    return torch.zeros(1, _CHANNELS.value, *like.shape[-2:], device=like.device)


def synthesis_of(estimate: Tensor) -> Synthesis:
    _, offsets, earlier, weights, residual, softness = torch.split(estimate, [6, 4, 2, 2, 3, 1], 1)
    return Synthesis(offsets.unflatten(1, (2, 2)), weights, residual, softness, earlier)


def assemble(
    features: Sequence[Tensor], images: Sequence[Tensor], last: Tensor, timing: RelativeTimes
) -> Tensor:
    """A decoder's inputs: the warped features, the last estimate, the times and one zero."""
    _, channels, height, width = features[0].shape
    pitch = len(features) * channels + PADDED_CONTEXT.value
    inputs = features[0].new_empty(1, height, width, pitch)
    _warp_features[triton.cdiv(height * width, _PIXELS.value),](
        inputs, tuple(features), last, height, width, channels, triton.next_power_of_2(channels)
    )
    _context[blocks(height * width),](inputs, tuple(images), last, *timing, height, width, pitch)
    return inputs.permute(0, 3, 1, 2)


def refine(
    path: Tensor, exact: Tensor, outputs: Tensor, bias: Tensor, timing: RelativeTimes
) -> Tensor:
    height, width = path.shape[-2:]
    estimate = path.new_empty(1, _CHANNELS.value, height, width)
    _refine[blocks(height * width),](estimate, path, exact, outputs, bias, *timing, height, width)
    return estimate


@kernel
def _follow(last: Block, frame: tl.constexpr, index: Block, height: int, width: int) -> Block:
    across = last + (_OFFSETS + 2 * frame) * height * width + index
    y, x = index // width + tl.load(across + height * width), index % width + tl.load(across)
    return locate(y, x, height, width)


@kernel
def _warp_features(
    inputs: Block,
    features: Block,
    last: Block,
    height: int,
    width: int,
    channels: tl.constexpr,
    lanes: tl.constexpr,
) -> None:
    index = tl.program_id(0) * _PIXELS + tl.arange(0, _PIXELS)[:, None]
    index = tl.minimum(index, height * width - 1)
    channel = tl.arange(0, lanes)[None, :] % channels
    inputs += index * (len(features) * channels + PADDED_CONTEXT) + channel
    for frame in tl.static_range(len(features)):
        spot = _follow(last, frame, index, height, width)
        tl.store(inputs + frame * channels, sample(features[frame] + channel, spot, channels))


@kernel
def _context(
    inputs: Block,
    images: Block,
    last: Block,
    t: Block,
    s: Block,
    height: int,
    width: int,
    pitch: int,
) -> None:
    index, area = pixels(height, width)[0], height * width
    context = inputs + (index + 1) * pitch - PADDED_CONTEXT
    for k in tl.static_range(6):
        tl.store(context + k, tl.load(last + k * area + index) / 2)
    mask = tl.load(last + _WEIGHTS * area + index)
    tl.store(context + 6, mask)
    before, after = _follow(last, 0, index, height, width), _follow(last, 1, index, height, width)
    for k in tl.static_range(3):
        residual = tl.load(last + (_RESIDUAL + k) * area + index)
        picture = residual + mask * sample(images[0] + k * area, before)
        picture += (1 - mask) * sample(images[1] + k * area, after)
        tl.store(context + 7 + k, residual / formulas.RESIDUAL_UNIT)
        tl.store(context + 10 + k, formulas.centred(picture))
    cues = formulas.time_cues(tl.load(t), tl.load(s))
    tl.store(context + 13, cues[0])
    tl.store(context + 14, cues[1])
    tl.store(context + 15, 0.0)


@kernel
def _refine(
    estimate: Block,
    path: Block,
    exact: Block,
    outputs: Block,
    bias: Block,
    t: Block,
    s: Block,
    height: int,
    width: int,
) -> None:
    index, y, x = pixels(height, width)
    area, time, earlier = height * width, tl.load(t), tl.load(s)
    estimate, path, exact = estimate + index, path + index, exact + index
    cell = (y + 1) // 2 * (width // 2 + 1) + (x + 1) // 2
    outputs += (4 * cell + (y + 1) % 2 * 2 + (x + 1) % 2) * _PHASE
    out: Block = ()
    for k in tl.static_range(15):
        out += (tl.load(outputs + k).to(tl.float32) + tl.load(bias + k),)
    squared = formulas.squared_doubts(tl.load(exact + 4 * area), tl.load(exact + 5 * area))
    motion_doubt, doubt = tl.sqrt(squared[0]), tl.sqrt(squared[1])
    gates = tl.sigmoid(out[6]), tl.sigmoid(out[7]), tl.sigmoid(out[8]), tl.sigmoid(out[9])
    for axis in tl.static_range(2):
        moved = formulas.advance_path(
            (tl.load(path + axis * area), tl.load(path + (2 + axis) * area)),
            (tl.load(exact + axis * area), tl.load(exact + (2 + axis) * area)),
            (out[axis] * motion_doubt, out[2 + axis] * motion_doubt, out[4 + axis] * motion_doubt),
            gates,
            earlier,
        )
        offsets = formulas.path_offsets(moved[0], moved[1], moved[2], time, earlier)
        for k in tl.static_range(3):
            tl.store(estimate + (2 * k + axis) * area, moved[k])
            tl.store(estimate + (_OFFSETS + 2 * k + axis) * area, offsets[k])
    mask = tl.sigmoid(out[10] + tl.log(formulas.fade_odds(time)))
    tl.store(estimate + _WEIGHTS * area, mask)
    tl.store(estimate + (_WEIGHTS + 1) * area, 1 - mask)
    for k in tl.static_range(3):
        tl.store(estimate + (_RESIDUAL + k) * area, out[11 + k] * doubt * formulas.RESIDUAL_UNIT)
    tl.store(estimate + _SOFTNESS * area, out[14] * tl.sqrt(doubt))
