"""The Python API: a model that interpolates NumPy, torch or PyAV frames."""

import sys
from collections import deque
from collections.abc import Iterable
from os import PathLike, fspath
from typing import Any, TypeVar, cast, overload

import av
import numpy as np

from confvfi.errors import ConfvfiError, reporting_memory_errors
from confvfi.inference.interpolator import Anchor, Interpolator, load_interpolator
from confvfi.media.colour import from_rgb, to_rgb
from confvfi.media.frames import COLOUR_TAGS, to_frame, to_picture
from confvfi.media.picture import Picture

Frame = TypeVar("Frame")


class Model:
    """Made by `load_model`. Use one from one thread at a time."""

    def __init__(self, interpolator: Interpolator) -> None:
        self._interpolator = interpolator
        self._recent: deque[Anchor] = deque(maxlen=3)

    @property
    def name(self) -> str:
        return self._interpolator.name

    @overload
    def interpolate(
        self,
        before: Frame,
        after: Frame,
        t: float = ...,
        *,
        earlier: tuple[Frame, float] | None = ...,
    ) -> Frame: ...

    @overload
    def interpolate(
        self,
        before: Frame,
        after: Frame,
        t: Iterable[float],
        *,
        earlier: tuple[Frame, float] | None = ...,
    ) -> list[Frame]: ...

    @reporting_memory_errors()
    def interpolate(
        self,
        before: Frame,
        after: Frame,
        t: float | Iterable[float] = 0.5,
        *,
        earlier: tuple[Frame, float] | None = None,
    ) -> Frame | list[Frame]:
        """The frame at time `t`, or one for each time, where `before` is at 0 and `after` at 1.

        Times from 1 to 3 are predicted. `earlier` is the frame before `before` with its negative
        time; it shows acceleration, and makes the result more exact.
        """
        past = (self._prepare(earlier[0]), earlier[1]) if earlier else None
        first, second = self._prepare(before), self._prepare(after)

        def make(time: float) -> Frame:
            made = _write(self._interpolator.render(first, second, float(time), past), before)
            if isinstance(made, av.VideoFrame):
                _stamp(made, cast(av.VideoFrame, before), cast(av.VideoFrame, after), time)
            return cast(Frame, made)

        times: Any = t.tolist() if hasattr(t, "tolist") else t  # an array of no axes is one time
        return [make(time) for time in times] if isinstance(times, Iterable) else make(times)

    def _prepare(self, frame: object) -> Anchor:
        """A loop over a video gives each frame again, maybe in a buffer that it reuses."""
        picture = _read(frame)
        for anchor in self._recent:
            if anchor.picture.same_samples(picture):
                return anchor
        if isinstance(frame, av.VideoFrame):
            picture = Picture(picture.y.copy(), picture.u.copy(), picture.v.copy(), picture.depth)
        self._recent.append(self._interpolator.prepare(picture))
        return self._recent[-1]


@reporting_memory_errors()
def load_model(name: str | PathLike[str] = "auto", device: str = "auto") -> Model:
    """`name` is `auto`, a shipped model's name, or a checkpoint's path."""
    return Model(load_interpolator(fspath(name), device))


def _is_tensor(frame: object) -> bool:
    torch = sys.modules.get("torch")  # whoever has a tensor has imported it
    return torch is not None and isinstance(frame, torch.Tensor)


def _packed_rgb(frame: av.VideoFrame) -> str:
    return "rgb24" if frame.format.components[0].bits <= 8 else "rgb48le"


def _read(frame: Any) -> Picture:
    if isinstance(frame, av.VideoFrame):
        if not frame.format.is_rgb:
            return to_picture(frame)
        frame = frame.to_ndarray(format=_packed_rgb(frame))
    if _is_tensor(frame):
        if frame.ndim != 3 or len(frame) != 3:
            raise ConfvfiError(f"a tensor must be 3 x height x width, not {tuple(frame.shape)}")
        samples = frame.float() if frame.is_floating_point() else frame
        frame = samples.permute(1, 2, 0).numpy(force=True)
    if not isinstance(frame, np.ndarray):
        raise ConfvfiError(f"a frame must be an array, a tensor or a VideoFrame, not {type(frame)}")
    if frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
        raise ConfvfiError(f"an array must be height x width x 3, not {frame.shape}")
    if frame.dtype not in (np.uint8, np.uint16) and frame.dtype.kind != "f":
        raise ConfvfiError(f"samples must be uint8, uint16 or floats, not {frame.dtype}")
    if frame.dtype.kind == "f" and not -0.1 <= frame.min() <= frame.max() <= 1.1:
        raise ConfvfiError(f"float samples must be from 0 to 1, not {frame.min()} to {frame.max()}")
    return from_rgb(frame)


def _write(picture: Picture, like: Any) -> Any:
    if isinstance(like, av.VideoFrame):
        if not like.format.is_rgb:
            return to_frame(picture, like).reformat(format=like.format.name)
        packed = _packed_rgb(like)
        image = to_rgb(picture, np.uint8 if packed == "rgb24" else np.uint16)
        made = av.VideoFrame.from_ndarray(image, packed).reformat(format=like.format.name)
        for tag in COLOUR_TAGS:
            setattr(made, tag, getattr(like, tag))
        return made
    if _is_tensor(like):
        dtype = np.float32 if like.is_floating_point() else like[:0].numpy(force=True).dtype
        return sys.modules["torch"].from_numpy(to_rgb(picture, dtype)).permute(2, 0, 1).to(like)
    return to_rgb(picture, like.dtype)


def _stamp(made: av.VideoFrame, before: av.VideoFrame, after: av.VideoFrame, t: float) -> None:
    if before.pts is not None and after.pts is not None:
        made.pts = round(before.pts + t * (after.pts - before.pts))
        if before.time_base:
            made.time_base = before.time_base
