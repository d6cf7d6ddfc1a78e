"""What happens to the relay and its streams, told to whoever listens."""

import logging
from collections.abc import Callable
from typing import Literal, NamedTuple

log = logging.getLogger(__name__)


class Event(NamedTuple):
    kind: Literal["started", "changed", "ended", "draining", "closed"]
    stream: str | None = None


class Events:
    def __init__(self) -> None:
        self._listeners: list[Callable[[Event], object]] = []

    def __len__(self) -> int:
        return len(self._listeners)

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        """Returns the way to unsubscribe."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def emit(self, event: Event) -> None:
        subject = f"Stream {event.stream}" if event.stream else "Relay"
        log.info("%s %s", subject, event.kind, extra={"event": event.kind, "stream": event.stream})
        for listener in list(self._listeners):
            listener(event)
