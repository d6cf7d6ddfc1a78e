"""Opens and decodes input files. FFmpeg refuses an oversized picture before it allocates one."""

import errno
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer

from confvfi.errors import ConfvfiError
from confvfi.media import limits

_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_PADDING_PIXELS = 1 << 20  # FFmpeg counts the padding of rows and blocks too


def open_input(path: Path) -> InputContainer:
    if not path.is_file():
        raise ConfvfiError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    limit = {"max_pixels": str(limits.MAX_PIXELS + _PADDING_PIXELS)}
    try:
        # An absolute path, so that "call 10:30.mp4" is not taken for a URL.
        container = av.open(str(path.absolute()), "r", options=limit, metadata_errors="replace")
    except av.FFmpegError as error:
        raise ConfvfiError(f"cannot read {path}: {_why_unreadable(path, error)}") from error
    for stream in container.streams.video:
        if stream.codec_context:
            stream.codec_context.options = dict(limit)
    return container


def _why_unreadable(path: Path, error: av.FFmpegError) -> str:
    if isinstance(error, OSError):
        return str(error.strerror)
    with path.open("rb") as file:
        start = file.read(8)
    if start.endswith(b"ftyp"):
        return "its index is missing or damaged, as when a recording is cut off"
    return "it is damaged, or not a video" if start else "it is empty"


def decoder_for(stream: av.VideoStream) -> av.VideoCodecContext:
    """FFmpeg's own VP8 and VP9 decoders ignore transparency, and so show what it hides."""
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    name = _ALPHA_DECODERS.get(stream.codec.canonical_name)
    if not name or tags.get("alpha_mode") != "1":
        return stream.codec_context
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(name, "r"))
    decoder.options = dict(stream.codec_context.options)
    return decoder


def decode(
    path: Path, stream: av.VideoStream | av.VideoCodecContext, packet: "av.Packet[Any] | None"
) -> list[av.VideoFrame] | None:
    """The frames that the packet completes, or None if it is damaged."""
    try:
        frames = stream.decode(packet)
    except av.FFmpegError as error:
        # Past its limit, a decoder keeps the claimed size, or zeroes it; dav1d has its own code.
        limits.check_size(path, stream.width, stream.height)
        if error.errno == errno.ERANGE or (error.errno == errno.EINVAL and not stream.width):
            raise limits.too_large(path) from error
        if isinstance(error, MemoryError):
            raise
        return None
    for frame in frames:
        limits.check_size(path, frame.width, frame.height)
    return frames
