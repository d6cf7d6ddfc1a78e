"""Where a real frame goes among the output slots, and so how many are missing before it."""

from fractions import Fraction

# A frame may sit this far from its slot, in slots. Above a half, so that jitter around the
# midpoint does not drop and insert frames by turns.
GRID_SLACK = 0.75
_JITTER = 0.25


def steps_on_grid(time: int, gap: int, cadence: int, last_index: int, interval: Fraction) -> int:
    """Slots from the last one used to this frame's own, on a constant-rate grid.

    Zero means that the frame has no slot: frames come faster than the output rate.
    """
    ahead = float(time / interval) - last_index
    slack = GRID_SLACK * min(1.0, float(cadence / interval))
    if ahead < 1 - slack:
        return 0
    by_gap = max(1, round(gap / interval))
    return by_gap if abs(ahead - by_gap) <= slack else max(1, round(ahead))


def steps_in_gap(gap: int, cadence: int, interval: Fraction | int) -> int:
    """Equal parts to cut a live gap into. Real frames keep their own times."""
    if abs(gap - cadence) <= _JITTER * cadence:
        # A steady rate gets a steady count, and 20 fps is doubled for certain.
        return max(1, int(cadence / interval + 0.6))
    return max(1, int(gap / interval + 0.4))
