"""Finding footage in a folder and reading stretches of it, through OpenCV."""

import logging
import zlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
from cv2.typing import MatLike

from confvfi.errors import ConfvfiError
from confvfi.media.limits import check_size

VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".ts", ".webm", ".y4m"}
_VIMEO_LISTS = {"tri_trainlist.txt": 3, "sep_trainlist.txt": 7}
_VIMEO_PIXELS = 448 * 256
_VALIDATION_SHARE = 0.05
_NAMED_SUBJECTS = 8
_I420 = cv2.VideoWriter.fourcc(*"I420")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clip:
    path: Path  # a video, or a folder of im1.png, im2.png, ...
    subject: str
    frames: int
    pixels: int
    step: int = 1  # 2 for footage at 50 or 60 fps, which calls never are

    def read(self, start: int, count: int) -> Iterator[MatLike]:
        """YCrCb frames; fewer than `count` where the clip ends or is damaged."""
        if self.path.is_dir():
            for index in range(start, min(start + count, self.frames)):
                if (image := cv2.imread(str(self.path / f"im{index + 1}.png"))) is None:
                    return
                yield cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb)
            return
        colour = _open(self.path)
        # OpenCV's way through BGR adds more noise to the luma than a good new frame has.
        planar = colour.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) == _I420
        lumas = self._decode(_open(self.path, bgr=False), start, count) if planar else iter(())
        for image in self._decode(colour, start, count):
            frame = cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb)
            frame[..., 0] = next(lumas, frame[..., 0])
            yield frame

    def _decode(self, capture: cv2.VideoCapture, start: int, count: int) -> Iterator[MatLike]:
        if start:
            capture.set(cv2.CAP_PROP_POS_FRAMES, start * self.step)
        for _ in range(count):
            if not all(capture.grab() for _ in range(self.step)):
                return
            yield capture.retrieve()[1]


def find_clips(folder: Path) -> list[Clip]:
    if not folder.is_dir():
        raise ConfvfiError(f"{folder} is not a folder")
    clips = _vimeo_clips(folder)
    if not clips:
        paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in VIDEO_SUFFIXES)
        with ThreadPoolExecutor() as threads:
            clips = [clip for clip in threads.map(lambda p: _probe(p, folder), paths) if clip]
    if not clips:
        raise ConfvfiError(f"{folder} holds no readable video and no Vimeo90K training list")
    return clips


def split_clips(clips: list[Clip]) -> tuple[list[Clip], list[Clip]]:
    """Training and validation clips, with no subject in both. One subject serves as both."""
    subjects = sorted({clip.subject for clip in clips}, key=lambda name: zlib.crc32(name.encode()))
    held_out = set(subjects[: max(1, round(_VALIDATION_SHARE * len(subjects)))])
    training = [clip for clip in clips if clip.subject not in held_out]
    return training or clips, [clip for clip in clips if clip.subject in held_out]


def describe(clips: list[Clip]) -> str:
    """Such as `3 clips, 900 frames, 2 subjects (ann, bo)`."""
    subjects = sorted({clip.subject for clip in clips})
    counts = {"clip": len(clips), "frame": sum(c.frames for c in clips), "subject": len(subjects)}
    names = ", ".join(subjects[:_NAMED_SUBJECTS]) + ", ..." * (len(subjects) > _NAMED_SUBJECTS)
    return ", ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items()) + f" ({names})"


def clip_weights(clips: list[Clip]) -> list[float]:
    """A subject counts as the square root of its footage, so that no one person dominates."""
    footage: Counter[str] = Counter()
    for clip in clips:
        footage[clip.subject] += clip.frames * clip.pixels
    return [clip.frames * clip.pixels / footage[clip.subject] ** 0.5 for clip in clips]


def _open(path: Path, bgr: bool = True) -> cv2.VideoCapture:
    """Without `bgr`, frames are the decoder's first plane."""
    options = [cv2.CAP_PROP_N_THREADS, 1, cv2.CAP_PROP_CONVERT_RGB, int(bgr)]
    return cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, options)


def _probe(path: Path, folder: Path) -> Clip | None:
    capture = _open(path)
    check_size(path, capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    readable, first = capture.read()
    frames = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    if readable and frames <= 0:  # a browser's recording does not say how long it is
        frames = 1 + sum(1 for _ in iter(capture.grab, False))
    step = 2 if 45 < capture.get(cv2.CAP_PROP_FPS) < 65 else 1
    if not readable or frames // step < 3:
        log.warning("Skipping %s: it does not hold three readable frames", path)
        return None
    subject = path.relative_to(folder).parts[0].split("__")[0]
    return Clip(path, subject, frames // step, first.shape[0] * first.shape[1], step)


def _vimeo_clips(folder: Path) -> list[Clip]:
    return [
        Clip(folder / "sequences" / name, name.split("/")[0], frames, _VIMEO_PIXELS)
        for listing, frames in _VIMEO_LISTS.items()
        if (folder / listing).is_file()
        for name in (folder / listing).read_text("utf-8-sig").split()
    ]
