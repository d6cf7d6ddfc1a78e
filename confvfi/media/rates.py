"""Frame rates as users give them."""

from fractions import Fraction

from confvfi.errors import ConfvfiError

MAX_FPS = 240
_NTSC_RATES = [Fraction(1000 * rate, 1001) for rate in (24, 30, 48, 60, 120)]


def frame_rate(given: Fraction | float | str) -> Fraction:
    """A number or a ratio. 29.97 and its relatives stand for their exact rates."""
    try:
        rate = Fraction(given)
    except (ValueError, ArithmeticError):
        raise ConfvfiError(f"{given!r} is not a rate such as 30, 29.97 or 30000/1001") from None
    if not 1 <= rate <= MAX_FPS:
        raise ConfvfiError(f"the rate must be from 1 to {MAX_FPS}")
    exact = (ntsc for ntsc in _NTSC_RATES if abs(ntsc - rate) < 0.005)
    return next(exact, rate.limit_denominator(1001))
