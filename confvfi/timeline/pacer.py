"""Releases planned slots in order and on time. A real frame never waits for a worker."""

from collections import deque
from typing import Generic

from confvfi.timeline.slots import Fill, H, Hold, Real, Reason, Slot

MAX_WAITING = 256  # past this a sender is flooding, and slots leave early


class Pacer(Generic[H]):
    def __init__(self) -> None:
        self._waiting: deque[Slot[H]] = deque()
        self._results: dict[Fill[H], H | Reason | None] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def awaits(self, slot: Fill[H]) -> bool:
        return slot in self._results

    def add(self, slot: Slot[H]) -> None:
        self._waiting.append(slot)
        if isinstance(slot, Fill):
            self._results[slot] = None

    def deliver(self, slot: Fill[H], result: H | Reason) -> None:
        """Hand in a slot's picture, or why there is none. One that comes too late is dropped."""
        if slot in self._results:
            self._results[slot] = result

    @property
    def next_deadline(self) -> int | None:
        """When `release` next has something to return, unless a picture is delivered first."""
        if not self._waiting:
            return None
        head = self._waiting[0]
        own = head.deadline if isinstance(head, Fill) and self._results[head] is None else head.due
        return min([own, *(slot.due for slot in self._waiting if isinstance(slot, Real))])

    def release(self, now: int) -> list[tuple[Slot[H], H | None]]:
        """The slots whose time has come, each with its picture. An unfilled one is a `Hold`."""
        released: list[tuple[Slot[H], H | None]] = []
        while (deadline := self.next_deadline) is not None:
            if deadline > now and len(self._waiting) <= MAX_WAITING:
                break
            slot = self._waiting.popleft()
            if isinstance(slot, Fill):
                released.append(self._settle(slot))
            else:
                released.append((slot, slot.frame if isinstance(slot, Real) else None))
        return released

    def _settle(self, slot: Fill[H]) -> tuple[Slot[H], H | None]:
        result = self._results.pop(slot)
        if result is None or isinstance(result, Reason):
            reason = result or Reason.LATE
            return Hold(reason=reason, index=slot.index, time=slot.time, due=slot.due), None
        return slot, result
