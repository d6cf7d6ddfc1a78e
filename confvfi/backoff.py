"""Exponential back-off, for retries and for any step that may have to be taken back."""

from typing import Generic, TypeVar

Time = TypeVar("Time", int, float)


class Backoff(Generic[Time]):
    """A wait that doubles with each failure, up to a limit, in the caller's own unit of time."""

    def __init__(self, shortest: Time, longest: Time) -> None:
        self.wait: Time = shortest
        self._shortest: Time = shortest
        self._longest: Time = longest

    def double(self) -> None:
        self.wait = min(2 * self.wait, self._longest)

    def reset(self) -> None:
        self.wait = self._shortest

    def note_failure(self, *, relapse: bool) -> None:
        """A `relapse` follows soon on the last failure. Any other starts afresh."""
        if relapse:
            self.double()
        else:
            self.reset()
