"""Finds the cases in videos and in the Vimeo90K, UCF101 and Middlebury layouts."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from confvfi.errors import ConfvfiError
from confvfi.evaluation.cases import Case, kept_indices
from confvfi.evaluation.choppiness import choppiness
from confvfi.media.colour import Image, from_rgb, to_rgb
from confvfi.media.frames import planar_format, to_frame, to_picture
from confvfi.media.limits import check_size
from confvfi.media.picture import Picture
from confvfi.media.transmission import transmit
from confvfi.recordings.conform import Conformer, display_matrix, turning_filters
from confvfi.recordings.formats import CONTAINERS
from confvfi.recordings.source import Source

MIDDLEBURY, VIMEO, UCF = "Middlebury-Other", "Vimeo90K", "UCF101"
_VIDEO_SUFFIXES = {*CONTAINERS, ".mpg", ".mpeg", ".ts", ".flv"}
_MIN_SIDE = 32
_MAX_FPS = 240


@dataclass(frozen=True)
class VideoSample:
    path: Path
    patterns: Sequence[str]
    frames: int
    name: str
    compression: tuple[str, int] | None = None  # a codec and kb/s, for the frames that are kept

    def cases(self) -> Iterator[Case]:
        with closing(Source(self.path)) as source:
            first = source.first
            turns = turning_filters(display_matrix(first))
            conform = Conformer((first.width, first.height), planar_format(first.format), turns)
            timed = [(conform(f), float(t)) for f, t in islice(source.frames(), self.frames)]
        frames, seconds = zip(*timed, strict=True)
        pictures = [to_picture(frame) for frame in frames]
        _check_sizes(pictures, self.path)

        def shown(picture: Picture) -> Image:
            return np.asarray(to_frame(picture, frames[0]).to_ndarray(format="rgb24"), np.uint8)

        for pattern in self.patterns:
            kept = kept_indices(pattern, len(pictures))
            case = Case(pattern, self.name, pictures, kept, shown)
            if not any(case.gaps()):
                raise ConfvfiError(f"{self.path}: {len(frames)} frames are too few for {pattern}")
            if self.compression:
                fps = len(kept) / max(seconds[-1], len(frames) / _MAX_FPS)
                sent = transmit([pictures[index] for index in kept], *self.compression, fps)
                received = dict(zip(kept, sent, strict=True))
                case = replace(case, pictures=[received.get(*each) for each in enumerate(pictures)])
            if fault := choppiness(pictures, seconds):
                warning = f"{self.path} is already choppy ({fault}), so its scores mean little"
                case = replace(case, warning=warning)
            yield case


@dataclass(frozen=True)
class ImageSample:
    """Every second image is given, and the last but one is scored."""

    dataset: str
    name: str
    paths: Sequence[Path]

    @property
    def path(self) -> Path:
        return self.paths[0].parent

    def cases(self) -> Iterator[Case]:
        pictures = [from_rgb(_read_image(path)) for path in self.paths]
        _check_sizes(pictures, self.path)
        count = len(pictures)
        yield Case(self.dataset, self.name, pictures, range(0, count, 2), to_rgb, True, count - 2)


def find_samples(
    path: Path, patterns: Sequence[str], frames: int
) -> Sequence[VideoSample | ImageSample]:
    """Reads no picture yet."""
    if not path.exists():
        raise ConfvfiError(f"{path} does not exist")
    if not path.is_dir():
        return [VideoSample(path, patterns, frames, path.name)]
    if images := _middlebury(path) or _vimeo(path) or _ucf(path):
        return images
    files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in _VIDEO_SUFFIXES)
    if not files:
        raise ConfvfiError(f"{path} holds no videos, and no Vimeo90K, UCF101 or Middlebury layout")
    return [VideoSample(file, patterns, frames, file.name) for file in files]


def named_apart(samples: Sequence[VideoSample | ImageSample]) -> list[VideoSample | ImageSample]:
    """Each sample once. Those of one name are told apart by their folders."""
    by_name: dict[str, dict[Path, VideoSample | ImageSample]] = defaultdict(dict)
    for sample in samples:
        by_name[sample.name][sample.path.parent.resolve() / sample.path.name] = sample
    return [
        replace(sample, name=os.path.relpath(path, os.path.commonpath(list(alike))))
        if len(alike) > 1
        else sample
        for alike in by_name.values()
        for path, sample in alike.items()
    ]


def _middlebury(root: Path) -> list[ImageSample]:
    samples = []
    for truth in sorted(root.glob("other-gt-interp/*/frame10i11.png")):
        given = root / "other-data" / truth.parent.name
        paths = [given / "frame10.png", truth, given / "frame11.png"]
        samples.append(ImageSample(MIDDLEBURY, given.name, paths))
    return samples


def _vimeo(root: Path) -> list[ImageSample]:
    lists = [("tri_testlist.txt", VIMEO, 3), ("sep_testlist.txt", f"{VIMEO} septuplets", 5)]
    return [
        ImageSample(
            dataset, name, [root / "sequences" / name / f"im{n + 1}.png" for n in range(count)]
        )
        for file, dataset, count in lists
        if (root / file).is_file()
        for name in (root / file).read_text("utf-8-sig", "replace").split()
    ]


def _ucf(root: Path) -> list[ImageSample]:
    names = ("frame_00.png", "frame_01_gt.png", "frame_02.png")
    folders = sorted(truth.parent for truth in root.glob(f"*/{names[1]}"))
    return [ImageSample(UCF, folder.name, [folder / name for name in names]) for folder in folders]


def _read_image(path: Path) -> Image:
    try:
        content = np.fromfile(path, np.uint8)
    except OSError as error:
        raise ConfvfiError(f"cannot read {path}: {error.strerror}") from error
    image = cv2.imdecode(content, cv2.IMREAD_COLOR) if content.size else None
    if image is None:
        raise ConfvfiError(f"cannot read {path}: it is not an image")
    check_size(path, *image.shape[:2])
    return np.asarray(image[..., ::-1], np.uint8)


def _check_sizes(pictures: Sequence[Picture], origin: Path) -> None:
    if not all(picture.same_format(pictures[0]) for picture in pictures):
        raise ConfvfiError(f"the images of {origin} differ in size")
    if min(pictures[0].y.shape) < _MIN_SIDE:
        raise ConfvfiError(f"{origin} is too small to score: under {_MIN_SIDE} pixels a side")
