"""A PMCRNet's own encoder and decoders, traced into OpenVINO graphs for any picture size."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from confvfi.inference.cpu.vino import openvino
from confvfi.inference.phases import as_convolution
from confvfi.models.build import load_network
from confvfi.models.pmcrnet import LevelDecoder, PMCRNet
from confvfi.models.trajectory import CUE_CHANNELS


class _TracedEncoder(nn.Module):
    def __init__(self, network: PMCRNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        """The features that decoders read, with channels last."""
        config = self.network.config
        features = self.network.encode(image)[config.levels + config.finest_level - 1 :]
        return tuple(part.permute(0, 2, 3, 1) for part in features)


class _TracedDecoder(nn.Module):
    def __init__(self, decoder: LevelDecoder) -> None:
        super().__init__()
        self.decoder = decoder
        decoder.set_submodule("output", as_convolution(decoder.output))

    def forward(self, inputs: Tensor, cues: Tensor, *coarser: Tensor) -> tuple[Tensor, Tensor]:
        carried = (part.permute(0, 3, 1, 2) for part in coarser)
        outputs, features = self.decoder(inputs.permute(0, 3, 1, 2), cues, *carried)
        return outputs.permute(0, 2, 3, 1), features.permute(0, 2, 3, 1)


def export(checkpoint: Path, folder: Path) -> None:
    """Write 0.xml for the encoder, then one graph for each decoder."""
    network = load_network(checkpoint)
    assert isinstance(network, PMCRNet)
    parts: list[tuple[nn.Module, list[tuple[int, ...]]]] = [
        (_TracedEncoder(network), [(1, 3, -1, -1)])
    ]
    coarser: list[tuple[int, ...]] = []
    for decoder, width in zip(network.decoders, network.config.decoder_widths, strict=True):
        assert isinstance(decoder, LevelDecoder)
        inputs = decoder.get_parameter("entry.0.weight").shape[1]
        parts.append(
            (_TracedDecoder(decoder), [(1, -1, -1, inputs), (1, CUE_CHANNELS, -1, -1), *coarser])
        )
        coarser = [(1, -1, -1, width)]
    for index, (module, shapes) in enumerate(parts):
        openvino.save_model(_trace(module, shapes), folder / f"{index}.xml", compress_to_fp16=False)


def _trace(module: nn.Module, shapes: list[tuple[int, ...]]) -> openvino.Model:
    from openvino.frontend.pytorch.ts_decoder import TorchScriptPythonDecoder

    sides = 64, 128, 32  # cues are twice the size of a decoder's inputs, coarser features half
    examples = tuple(
        torch.zeros([side if size < 0 else size for size in shape])
        for shape, side in zip(shapes, sides, strict=False)
    )
    frontend = openvino.frontend.FrontEndManager().load_by_framework("pytorch")
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        traced = TorchScriptPythonDecoder(module, example_input=examples)
        graph = openvino.Model(frontend.convert(frontend.load(traced)))
    for parameter, shape in zip(graph.get_parameters(), shapes, strict=True):
        parameter.set_partial_shape(openvino.PartialShape(list(shape)))
        parameter.set_element_type(openvino.Type.f32)
    graph.validate_nodes_and_infer_types()
    return graph
