"""The decimator that thins a stream's requests to its share."""

_GOLDEN_RATIO = 0.618034


class Decimator:
    """Admits requests evenly. Each `number` has its own phase, so that streams do not bunch."""

    def __init__(self, number: int = 0) -> None:
        self._credit = number * _GOLDEN_RATIO % 1

    def admit(self, share: float) -> bool:
        self._credit += share
        admitted = self._credit >= 1 and share > 0
        self._credit -= admitted
        return admitted

    def refund(self, share: float) -> None:
        """An admitted frame was crowded out, so admit the next: colliding streams drift apart."""
        self._credit = max(self._credit, 1 - share)
