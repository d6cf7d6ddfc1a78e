"""What a checkpoint must say for its network to be rebuilt. Free of torch."""

import math
from dataclasses import asdict, dataclass
from typing import Any

SIZE_MULTIPLE = 16  # both networks halve the picture four times


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    cubic: bool = False
    """Sample the real frames bicubically, which keeps made frames as sharp as their neighbours."""
    working_pixels: int | None = None
    """A larger picture is shrunk before the network reads it. Warping is always at full size."""

    def shrink(self, width: int, height: int) -> int:
        if self.working_pixels is None:
            return 1
        return math.ceil(math.sqrt(width * height / self.working_pixels))


@dataclass(frozen=True, kw_only=True)
class PMCRNetConfig(NetworkConfig):
    encoder_widths: tuple[int, ...] = (48, 96, 144, 192)
    decoder_widths: tuple[int, ...] = (384, 288, 192, 96)
    """Coarsest first. With three, motion stops at half the working size."""
    depth: int = 3
    groups: int = 3
    trajectory: bool = False
    """Follow a curved path through three frames, for any t, in place of two midpoint flows."""
    match_octaves: int = 1
    """How many pyramid levels finer than a decoder its luma matching looks (trajectory only)."""


@dataclass(frozen=True, kw_only=True)
class STDCNetConfig(NetworkConfig):
    embedding_width: int = 32
    widths: tuple[int, ...] = (64, 128, 256, 512)
    depths: tuple[int, ...] = (4, 3, 8, 3)
    chunk_lengths: tuple[int, ...] = (8, 16, 16, 32)
    expansion: int = 3
    head_width: int = 64
    kernel: int = 5
    tap_spacing: float = 1.0
    guide: PMCRNetConfig | None = None
    """A frozen PMCRNet that aligns the frames first and centres the deformable kernels."""


Config = PMCRNetConfig | STDCNetConfig

_ARCHITECTURES: dict[str, type[Config]] = {"pmcrnet": PMCRNetConfig, "stdcnet": STDCNetConfig}


def config_to_json(config: Config) -> dict[str, Any]:
    architecture = next(name for name, kind in _ARCHITECTURES.items() if isinstance(config, kind))
    fields = asdict(config)
    if isinstance(config, STDCNetConfig) and config.guide:
        fields["guide"] = config_to_json(config.guide)
    return {"architecture": architecture, **fields}


def config_from_json(data: dict[str, Any]) -> Config:
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in data.items()}
    if fields.get("guide"):
        fields["guide"] = config_from_json(fields["guide"])
    return _ARCHITECTURES[fields.pop("architecture")](**fields)
