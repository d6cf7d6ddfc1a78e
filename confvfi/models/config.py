"""Network configs: all that is needed to rebuild a checkpoint's network. Free of torch."""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple


class Geometry(NamedTuple):
    """How a picture becomes a working image: shrunk by a whole factor, then padded."""

    shrink: int
    height: int
    width: int


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    cubic: bool = False
    """Sample the real frames bicubically, which keeps made frames as sharp as their neighbours."""
    working_pixels: int | None = None
    """A larger picture is shrunk before the network reads it. Warping is always at full size."""

    @property
    def levels(self) -> int:
        """How many times the network halves the picture."""
        return 4

    def geometry(self, height: int, width: int, shrink: int | None = None) -> Geometry:
        shrink = (
            shrink or math.ceil(math.sqrt(height * width / (self.working_pixels or math.inf))) or 1
        )
        multiple = 1 << self.levels
        return Geometry(
            shrink, *(-(-side // (shrink * multiple)) * multiple for side in (height, width))
        )


@dataclass(frozen=True, kw_only=True)
class PMCRNetConfig(NetworkConfig):
    encoder_widths: tuple[int, ...] = (48, 96, 144, 192)
    decoder_widths: tuple[int, ...] = (384, 288, 192, 96)
    """Coarsest first. With one fewer than the encoder, motion stops at half the working size."""
    depth: int = 3
    groups: int = 3
    trajectory: bool = False
    """Follow a curved path through three frames, for any t, in place of two midpoint flows."""
    compared_frames: int = 2
    """With 3, a trajectory model's decoders read the earlier frame's features as well."""

    @property
    def levels(self) -> int:
        return len(self.encoder_widths)

    @property
    def finest_level(self) -> int:
        """The level that the last decoder reads."""
        return self.levels - len(self.decoder_widths) + 1

    def match_level(self, decoder_level: int) -> int:
        """Luma is matched two levels finer than a decoder reads, for sub-pixel accuracy."""
        return max(decoder_level - 2, 0)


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
    """A PMCRNet that aligns the frames first and centres the deformable kernels."""
    frames: int = 2
    """With 3, the earlier frame is read too, and the guide shrinks the picture for itself."""

    @property
    def levels(self) -> int:
        if self.frames > 2:
            return len(self.widths) + 1
        return max(len(self.widths), self.guide.levels if self.guide else 0)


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
