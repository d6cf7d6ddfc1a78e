"""The largest picture that is read from a file. A few kilobytes can claim gigabytes of pixels."""

from os import PathLike

from confvfi.errors import ConfvfiError

MAX_WIDTH, MAX_HEIGHT = 8192, 4320
MAX_PIXELS = MAX_WIDTH * MAX_HEIGHT  # in any shape


def too_large(path: PathLike[str]) -> ConfvfiError:
    return ConfvfiError(f"{path} has a picture of more than {MAX_WIDTH}x{MAX_HEIGHT} pixels")


def check_size(path: PathLike[str], width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise too_large(path)
