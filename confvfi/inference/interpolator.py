"""A trained model, ready to make frames."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from confvfi.errors import ConfvfiError
from confvfi.inference.devices import find_devices
from confvfi.inference.engine import Engine, EngineRequest
from confvfi.inference.fields import Floats, indices_of
from confvfi.media.fade import cross_fade
from confvfi.media.picture import Picture
from confvfi.models.checkpoint import read_info
from confvfi.models.config import Config, PMCRNetConfig
from confvfi.models.registry import resolve
from confvfi.timeline.scene import FURTHEST_PREDICTION

# Models are trained with an earlier frame between these many gaps away.
_NEAREST_EARLIER, _FURTHEST_EARLIER = -1 / 8, -4.0


@dataclass(frozen=True, eq=False)
class Anchor:
    """A real frame, with the work that depends on it alone already done."""

    picture: Picture
    encoded: Any


Neighbour = tuple[Anchor, float] | None


class Interpolator:
    """A loaded model. Times are on a scale where `before` is at 0 and `after` at 1."""

    def __init__(self, name: str, device: str, engine: Engine, recipe: str = "") -> None:
        self.name, self.device = name, device
        self.recipe = recipe or name  # the shipped model whose design it has
        self._engine = engine

    def fork(self) -> "Interpolator":
        """The same model with caches of its own, so that its owner decides what stays warm."""
        return Interpolator(self.name, self.device, self._engine.fork(), self.recipe)

    def prepare(self, picture: Picture) -> Anchor:
        return Anchor(picture, self._engine.encode(picture))

    def render(
        self,
        before: Anchor,
        after: Anchor,
        t: float,
        earlier: Neighbour = None,
        later: Neighbour = None,
    ) -> Picture:
        """Interpolate for t up to 1, and predict beyond it.

        `earlier` is the real frame before `before`, with its time; it shows acceleration. With
        `later`, the one after `after`, the frame is also made backwards, at twice the cost.
        """
        return self.begin(before, after, t, earlier, later)()

    def begin(
        self,
        before: Anchor,
        after: Anchor,
        t: float,
        earlier: Neighbour = None,
        later: Neighbour = None,
    ) -> Callable[[], Picture]:
        """`render` in two steps, so that a GPU works on several frames at once."""
        request = _request(before, after, t, earlier)
        if t == 0:
            return lambda: before.picture
        if t == 1 or before.picture.same_samples(after.picture):
            return lambda: after.picture
        forwards = self._engine.begin(request)
        if later is None or t > 1:
            return forwards
        backwards = self._engine.begin(_request(after, before, 1 - t, (later[0], 1 - later[1])))
        return lambda: cross_fade(forwards(), backwards(), t)

    def explain(
        self, before: Anchor, after: Anchor, t: float, earlier: Neighbour = None
    ) -> tuple[Floats, Floats]:
        """The motion from before to after in pixels, and the weight of `before`, at full size."""
        fields, cell = self._engine.fields(_request(before, after, t, earlier))
        index = indices_of(fields)
        offsets, weights = fields[: index.weights], fields[index.weights : index.residual]
        by_frame = weights.reshape(2, -1, *weights.shape[1:]) + 1e-9
        shares = (by_frame / by_frame.sum(1, keepdims=True))[:, :, None]
        to_before, to_after = (offsets.reshape(2, -1, 2, *offsets.shape[1:]) * shares).sum(1)
        maps = np.dstack([*(to_after - to_before) * cell, by_frame[0].sum(0)])
        full = cv2.resize(maps, None, fx=cell, fy=cell).astype(np.float32)
        full = full[: before.picture.height, : before.picture.width]
        return full[..., :2], full[..., 2]

    def warm_up(self, width: int, height: int) -> None:
        """Pay the one-off costs of 8-bit 4:2:0 pictures of this size."""
        chroma = np.zeros(((height + 1) // 2, (width + 1) // 2), np.uint8)
        before, after = (
            self.prepare(Picture(np.full((height, width), level, np.uint8), chroma, chroma))
            for level in (0, 1)
        )
        self.render(before, after, 0.5)


def load_interpolator(
    model: str = "auto", device: str = "auto", threads: int | None = None
) -> Interpolator:
    """`model` is `auto`, a shipped model's name or a checkpoint's path."""
    device = find_devices(device)[0]
    path = resolve(model, device)
    info = read_info(path)
    return Interpolator(
        info.name, device, _load_engine(path, info.config, device, threads), info.recipe
    )


def _load_engine(path: Path, config: Config, device: str, threads: int | None) -> Engine:
    # Each engine brings a runtime that takes a second to import, so only one is.
    if device != "cpu":
        from confvfi.inference.cuda.engine import CudaEngine

        return CudaEngine(path, device)
    if isinstance(config, PMCRNetConfig) and config.trajectory and config.cubic:
        from confvfi.inference.cpu.compiled_engine import CompiledEngine

        return CompiledEngine(path, config, threads)
    from confvfi.inference.cpu.torch_engine import TorchEngine

    return TorchEngine(path, threads)


def _request(before: Anchor, after: Anchor, t: float, earlier: Neighbour) -> EngineRequest:
    if not 0 <= t <= FURTHEST_PREDICTION:
        raise ConfvfiError(f"t is {t}, but must lie between 0 and {FURTHEST_PREDICTION:g}")
    past, when = earlier or (before, 0.0)
    if not all(before.picture.same_format(other.picture) for other in (after, past)):
        raise ConfvfiError("the frames differ in size, chroma subsampling or bit depth")
    if not _FURTHEST_EARLIER <= when <= _NEAREST_EARLIER:
        past, when = before, 0.0
    return EngineRequest(before.encoded, after.encoded, past.encoded, t, when)
