"""The timeline counts in integer ticks of RTP's video clock."""

CLOCK_RATE = 90_000
TICKS_PER_MS = CLOCK_RATE // 1000


def rtp_step(earlier: int, later: int) -> int:
    """The signed distance between two 32-bit RTP timestamps, across a wrap-around."""
    return (later - earlier + 2**31) % 2**32 - 2**31
