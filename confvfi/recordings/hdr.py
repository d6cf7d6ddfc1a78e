"""HDR10's static metadata, as each encoder takes it."""

import struct
from fractions import Fraction

import av
from av.sidedata.sidedata import Type

_MASTERING = struct.Struct("22i")  # AVMasteringDisplayMetadata: ten rationals and two flags
_DISPLAY = "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})"
_SEI_UNITS = [50_000] * 8 + [10_000] * 2
# An encoder's option for its own parameters, and its names for the display and the light levels.
_PARAMETERS = {
    "libx264": ("x264-params", "mastering-display", "cll"),
    "libx265": ("x265-params", "master-display", "max-cll"),
    "libsvtav1": ("svtav1-params", "mastering-display", "content-light"),
}
_STATIC = {
    Type.MASTERING_DISPLAY_METADATA: "HDR mastering data",
    Type.CONTENT_LIGHT_LEVEL: "HDR light levels",
}
_NEVER_KEPT = {
    Type.DYNAMIC_HDR_PLUS: "HDR10+ metadata",
    Type.DOVI_METADATA: "Dolby Vision metadata",
    Type.SPHERICAL: "the 360-degree projection",
    Type.STEREO3D: "the stereo layout",
}


def with_hdr(options: dict[str, str], encoder: str, frame: av.VideoFrame) -> dict[str, str]:
    """The encoder's options, with those that carry the frame's metadata."""
    if encoder not in _PARAMETERS:
        return options
    option, display, light = _PARAMETERS[encoder]
    parameters = [options[option]] if option in options else []
    if data := frame.side_data.get(Type.MASTERING_DISPLAY_METADATA):
        numbers = _MASTERING.unpack_from(bytes(data))
        values = [Fraction(numbers[n], numbers[n + 1] or 1) for n in range(0, 20, 2)]
        if encoder == "libsvtav1":
            text = _DISPLAY.format(*(f"{float(value):.5f}" for value in values))
        else:
            text = _DISPLAY.format(*(round(v * u) for v, u in zip(values, _SEI_UNITS, strict=True)))
        parameters.append(f"{display}={text}")
    if data := frame.side_data.get(Type.CONTENT_LIGHT_LEVEL):
        parameters.append("{}={},{}".format(light, *struct.unpack_from("2I", bytes(data))))
    return {**options, option: ":".join(parameters)} if parameters else options


def lost_side_data(encoder: str, frame: av.VideoFrame) -> list[str]:
    lost = _NEVER_KEPT if encoder in _PARAMETERS else _STATIC | _NEVER_KEPT
    return [name for kind, name in lost.items() if frame.side_data.get(kind)]
