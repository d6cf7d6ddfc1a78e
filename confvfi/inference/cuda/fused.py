"""A trajectory PMCRNet for one picture at a time, in a tenth of the kernels that PyTorch needs."""

import torch
import torch.nn.functional as F
from torch import Tensor

from confvfi.inference.cuda import refining
from confvfi.inference.cuda.layers import FusedDecoder, Layer
from confvfi.inference.cuda.matching import match
from confvfi.models.formulas import centred
from confvfi.models.network import Encoded, Network, RelativeTimes
from confvfi.models.pmcrnet import LevelDecoder, PMCRNet
from confvfi.models.synthesis import Synthesis, enlarge
from confvfi.models.trajectory import PATH_CHANNELS


def fuse(network: Network) -> Network:
    """Replaces the PMCRNet that a network is or holds, where the kernels cover its design."""
    if guide := network.find_guide():
        network.set_submodule("guide", fuse(guide))
    if isinstance(network, PMCRNet) and network.config.trajectory and network.config.groups == 1:
        return FusedPMCRNet(network)
    return network


class FusedPMCRNet(Network):
    def __init__(self, network: PMCRNet) -> None:
        super().__init__()
        self.config = self._config = config = network.config
        self._encoder = [[Layer(layer) for layer in block.children()] for block in network.encoder]
        self._decoders = []
        for decoder, width in zip(network.decoders, config.encoder_widths[::-1], strict=False):
            assert isinstance(decoder, LevelDecoder)
            self._decoders.append(FusedDecoder(decoder, config.compared_frames * width))

    def encode(self, image: Tensor) -> Encoded:
        images = [image.contiguous()]
        features = [centred(image).to(torch.half, memory_format=torch.channels_last)]
        for _ in range(self._config.levels - 1):
            images.append(F.avg_pool2d(images[-1], 2))
        for first, second in self._encoder:
            features.append(second(first(features[-1])))
        return images + features[1:]

    def decode(
        self, before: Encoded, after: Encoded, earlier: Encoded, timing: RelativeTimes
    ) -> list[Synthesis]:
        config, frames = self._config, (before, after, earlier)
        estimate = features = refining.no_estimate(before[-1])
        for level, decoder in zip(range(config.levels, 0, -1), self._decoders, strict=False):
            own = [frame[config.levels - 1 + level] for frame in frames[: config.compared_frames]]
            images = [frame[level] if level < config.levels else estimate for frame in frames[:2]]
            inputs = refining.assemble(own, images, estimate, timing)
            path = enlarge(2 * estimate[:, :PATH_CHANNELS], 2.0)
            evidence = match([frame[config.match_level(level)] for frame in frames], path, timing)
            outputs, features = decoder(inputs, evidence.cues, features)
            estimate = refining.refine(path, evidence.exact, outputs, decoder.output.bias, timing)
        return [refining.synthesis_of(estimate)]
