"""A PMCRNet's layers on a GPU: a cuDNN convolution, then one kernel for all that follows it."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor, nn

from confvfi.inference.cuda.jit import Block, kernel
from confvfi.inference.cuda.matching import PADDED_CUES
from confvfi.inference.cuda.refining import PADDED_CONTEXT
from confvfi.inference.phases import as_convolution
from confvfi.models.pmcrnet import SHORTCUT_GAIN, LevelDecoder

_VALUES = tl.constexpr(1024)


class Convolution:
    """Leaves its bias to the next kernel. `spare` channels of the input, at `at`, are ignored."""

    def __init__(self, layer: nn.Module, *spare: tuple[int, int]) -> None:
        assert isinstance(layer, nn.Conv2d)
        assert layer.bias is not None
        weight = layer.weight.detach()
        for at, count in spare:
            weight = torch.cat([F.pad(weight[:, :at], (0, 0, 0, 0, 0, count)), weight[:, at:]], 1)
        self._weight = weight.half().contiguous(memory_format=torch.channels_last)
        self._stride, self._padding = layer.stride, layer.padding
        self.bias = layer.bias.detach().float()

    def __call__(self, inputs: Tensor) -> Tensor:
        outputs = F.conv2d(inputs, self._weight, None, self._stride, self._padding)
        return outputs.contiguous(memory_format=torch.channels_last)


class Layer:
    """A convolution and its PReLU."""

    def __init__(self, layer: nn.Module, *spare: tuple[int, int]) -> None:
        self._convolve = Convolution(layer.get_submodule("0"), *spare)
        self._slope = layer.get_parameter("1.weight").detach().float()

    def __call__(
        self,
        inputs: Tensor,
        added: Tensor | None = None,
        gain: float = 1.0,
        shift: Tensor | None = None,
        coarser: Tensor | None = None,
    ) -> Tensor:
        """`gain` times the sum of the layer's result and of the rest. `shift` is by channel."""
        values = self._convolve(inputs)
        _, channels, _, width = values.shape
        count, own = values.numel(), (self._convolve.bias, self._slope)
        _activate[triton.cdiv(count, _VALUES.value),](
            values, *own, added, shift, coarser, gain, count // channels, width, channels
        )
        return values


class FusedDecoder:
    def __init__(self, decoder: LevelDecoder, feature_channels: int) -> None:
        inputs = decoder.get_parameter("entry.0.weight").shape[1]
        # The first decoder has no estimate to read, but is given the same inputs.
        unread = feature_channels + PADDED_CONTEXT.value - 1 - inputs
        self._entry = Layer(decoder.entry, (inputs, 1), (feature_channels, unread))
        cues = decoder.cues.in_channels
        self._cues = Convolution(decoder.cues, (cues, PADDED_CUES.value - cues))
        self._carry = None if unread else Convolution(decoder.carry)
        self._shift = self._cues.bias + (self._carry.bias if self._carry else 0)
        self._body = [Layer(layer) for layer in decoder.body]
        self.output = Convolution(as_convolution(decoder.output))

    def __call__(self, inputs: Tensor, cues: Tensor, coarser: Tensor) -> tuple[Tensor, Tensor]:
        carried = self._carry(coarser) if self._carry else None
        features = self._entry(inputs, self._cues(cues), shift=self._shift, coarser=carried)
        for layer in self._body:
            features = layer(features, features, SHORTCUT_GAIN)
        return self.output(features), features


@kernel
def _activate(
    values: Block,
    bias: Block,
    slope: Block,
    added: Block,
    shift: Block,
    coarser: Block,
    gain: Block,
    area: int,
    width: int,
    channels: tl.constexpr,
) -> None:
    index = tl.program_id(0) * _VALUES + tl.arange(0, _VALUES)
    inside, pixel, channel = index < area * channels, index // channels, index % channels
    value = tl.load(values + index, inside).to(tl.float32) + tl.load(bias + channel)
    value = tl.where(value < 0, value * tl.load(slope + channel), value)
    if added is not None:
        value += tl.load(added + index, inside)
    if shift is not None:
        value += tl.load(shift + channel)
    if coarser is not None:
        parent = pixel // width // 2 * (width // 2) + pixel % width // 2
        value += tl.load(coarser + parent * channels + channel, inside)
    tl.store(values + index, gain * value, inside)
