"""The pictures predicted since one was last made from what really happened."""

from typing import Generic

from confvfi.timeline.slots import Fill, H


class Predictions(Generic[H]):
    def __init__(self) -> None:
        self._pending: dict[Fill[H], int] = {}  # and their places
        self._withdrawn: set[Fill[H]] = set()
        self._newest: tuple[H, int] | None = None

    def add(self, slot: Fill[H], place: int) -> None:
        self._pending[slot] = place

    def settle(self, slot: Fill[H], picture: H | None) -> bool:
        """Returns whether the slot's picture may be shown."""
        place = self._pending.pop(slot, None)
        if place is not None and picture is not None:
            self._newest = picture, place
        wanted = slot not in self._withdrawn
        self._withdrawn.discard(slot)
        return wanted

    def beyond(self, place: int) -> H | None:
        """The newest picture made, if it lies past a place."""
        return self._newest[0] if self._newest and self._newest[1] > place else None

    def end(self, place: int) -> None:
        """The truth is known again, and pictures still being made past a place would undo it."""
        self._withdrawn |= {slot for slot, later in self._pending.items() if later > place}
        self._pending, self._newest = {}, None
