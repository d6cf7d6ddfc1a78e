"""Which containers and codecs can be written, and their default settings."""

from dataclasses import dataclass, field
from pathlib import Path

import av

from confvfi.errors import ConfvfiError
from confvfi.media.frames import is_rgb, planar_format


@dataclass(frozen=True)
class OutputCodec:
    encoder: str
    options: dict[str, str] = field(default_factory=dict)
    crf: int | None = None  # a default at which the result looks like its source
    max_crf: int = 51
    even_sizes: bool = False  # subsampled chroma needs an even width and height
    has_aspect: bool = False

    @property
    def pixel_formats(self) -> list[av.VideoFormat]:
        return list(av.Codec(self.encoder, "w").video_formats or [])


_VPX = {"deadline": "realtime", "cpu-used": "6"}
CODECS = {
    "h264": OutputCodec(
        "libx264", {"preset": "veryfast"}, crf=17, even_sizes=True, has_aspect=True
    ),
    "hevc": OutputCodec(
        "libx265",
        {"preset": "superfast", "x265-params": "log-level=none"},
        18,
        even_sizes=True,
        has_aspect=True,
    ),
    "vp8": OutputCodec("libvpx", {**_VPX, "b": "100M", "qmin": "0"}, crf=8, max_crf=63),
    "vp9": OutputCodec("libvpx-vp9", {**_VPX, "row-mt": "1"}, crf=16, max_crf=63),
    "av1": OutputCodec("libsvtav1", {"preset": "10"}, crf=20, max_crf=63),
    "prores": OutputCodec("prores_ks"),
    "ffv1": OutputCodec("ffv1", {"level": "3"}),
    "raw": OutputCodec("wrapped_avframe"),
}


@dataclass(frozen=True)
class Container:
    muxer: str
    video: tuple[str, ...]  # the first is the default
    audio: tuple[str, ...] = ()  # patterns of the codecs that are copied
    audio_encoder: str | None = None
    subtitles: tuple[str, ...] = ()
    subtitle_encoder: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    has_rotation: bool = False  # elsewhere players would ignore it, so the pictures are turned
    has_timestamps: bool = True


_MP4 = Container(
    "mp4",
    ("h264", "hevc", "av1", "vp9"),
    ("aac", "mp3", "*ac3", "alac", "flac", "opus"),
    "aac",
    ("mov_text",),
    "mov_text",
    options={"movflags": "+faststart"},
    has_rotation=True,
)
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": Container(
        "mov",
        ("h264", "hevc", "prores"),
        ("aac", "mp3", "*ac3", "alac", "pcm_[sf]??[lb]e"),
        "aac",
        _MP4.subtitles,
        _MP4.subtitle_encoder,
        options=_MP4.options,
        has_rotation=True,
    ),
    ".mkv": Container(
        "matroska",
        ("h264", "hevc", "vp8", "vp9", "av1", "prores", "ffv1"),
        (*_MP4.audio, "mp2", "vorbis", "dts", "truehd", "pcm_s??[lb]e", "pcm_f??le"),
        "aac",
        ("subrip", "ass", "webvtt", "dvd_subtitle", "dvb_subtitle", "hdmv_pgs_subtitle"),
        "ass",
    ),
    ".webm": Container(
        "webm", ("vp9", "vp8", "av1"), ("opus", "vorbis"), "libopus", ("webvtt",), "webvtt"
    ),
    ".avi": Container(
        "avi", ("h264", "ffv1"), ("mp[23]", "ac3", "pcm_s??le"), "pcm_s16le", has_timestamps=False
    ),
    ".y4m": Container("yuv4mpegpipe", ("raw",), options={"strict": "-1"}, has_timestamps=False),
}


def container_for(path: Path) -> Container:
    if container := CONTAINERS.get(path.suffix.lower()):
        return container
    raise ConfvfiError(f"cannot write {path}: its extension must be one of {', '.join(CONTAINERS)}")


def choose_codec(container: Container, source: av.VideoStream, wanted: str | None) -> OutputCodec:
    """The codec asked for, else one like the source's, else the container's usual one."""
    if wanted is not None:
        if wanted not in container.video:
            choices = ", ".join(container.video)
            raise ConfvfiError(f"{container.muxer} cannot hold --codec {wanted}; use {choices}")
        return CODECS[wanted]
    own = source.codec.canonical_name
    same_container = container.muxer in source.container.format.name.split(",")
    # Whoever turns a WebM into an MP4 wants H.264. HEVC stays, as it is how players take HDR.
    preferred = [own] if same_container or own == "hevc" else []
    if not source.codec.lossy:
        preferred.append("ffv1")
    names = [name for name in preferred if name in container.video] + list(container.video)
    codecs = [CODECS[name] for name in names]
    bits = _bits(source.format)
    deep_enough = (
        codec
        for codec in codecs
        if max(map(_bits, codec.pixel_formats), default=bits) >= min(bits, 10)
    )
    return next(deep_enough, codecs[0])


def holds_pixel_aspect(container: Container, codec: OutputCodec) -> bool:
    """PyAV cannot write it into these containers, so it must be in the codec's own headers."""
    return container.muxer not in ("matroska", "webm", "avi") or codec.has_aspect


def choose_pixels(codec: OutputCodec, source: av.VideoFormat, size: tuple[int, int]) -> str:
    """The planar format closest to the source's that the codec takes at this size."""
    own = planar_format(source)
    if is_rgb(source) and codec.crf is not None:  # many players refuse 4:4:4
        own = own.replace("444", "420")
    offered = [pixels for pixels in codec.pixel_formats if planar_format(pixels) == pixels.name]
    if codec.even_sizes:
        offered = [pixels for pixels in offered if _divides(pixels, size)]
    if not offered or own in [pixels.name for pixels in offered]:
        return own
    goal = av.VideoFormat(own)

    def distance(pixels: av.VideoFormat) -> tuple[int, ...]:
        bits, chroma = _bits(pixels) - _bits(goal), _chroma(pixels) - _chroma(goal)
        return max(0, -bits), max(0, -chroma), abs(bits), abs(chroma), "yuvj" in pixels.name

    return min(offered, key=distance).name


def encoder_options(codec: OutputCodec, crf: int | None) -> dict[str, str]:
    if codec.crf is None:
        if crf is not None:
            raise ConfvfiError("--crf needs a lossy codec: h264, hevc, vp8, vp9 or av1")
        return dict(codec.options)
    if crf is not None and not 0 <= crf <= codec.max_crf:
        raise ConfvfiError(f"--crf must be from 0 to {codec.max_crf} for {codec.encoder}")
    return {**codec.options, "crf": str(codec.crf if crf is None else crf)}


def _bits(pixels: av.VideoFormat) -> int:
    return pixels.components[0].bits


def _chroma(pixels: av.VideoFormat) -> int:
    return pixels.chroma_width(4) * pixels.chroma_height(4)


def _divides(pixels: av.VideoFormat, size: tuple[int, int]) -> bool:
    across, down = 4 // pixels.chroma_width(4), 4 // pixels.chroma_height(4)
    return size[0] % across == 0 and size[1] % down == 0
