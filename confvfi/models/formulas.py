"""The arithmetic of one pixel of a trajectory model (see `trajectory`).

Only operators are used, so PyTorch applies these to whole tensors, and the CPU and GPU kernels
compile them. `t` is the new frame's time and `s` the earlier frame's, or 0 for none.
"""

from typing import Any, TypeAlias

Value: TypeAlias = Any  # a tensor or a float

RESIDUAL_UNIT = 1 / 32  # residuals are a few grey levels; the decoders work near unit size
DIFFERENCE_GAIN = 16
ENERGY_FLOOR = 2e-6
_NOISE = 2e-5  # about one 8-bit level, squared


def path_offsets(
    velocity: Value, curvature: Value, bend: Value, t: Value, s: Value
) -> tuple[Value, Value, Value]:
    """Where a point of the new frame is in the frames before, after and earlier."""
    bowing = (t - (t > 1) * (t - 1)) * (1 - t)  # t (1 - t) in the gap, a straight line past it
    to_before = bowing * bend - t * velocity
    return to_before, to_before + velocity, to_before + s * velocity + (s * (s - 1)) * curvature


def luma_differences(before: Value, after: Value, earlier: Value, s: Value) -> tuple[Value, Value]:
    """What is left unexplained by velocity, and by curvature."""
    change = after - before
    return change, (earlier - before - s * change) * ((s < 0) / (s * (s - 1) + (s == 0)))


def match_terms(dx: Value, dy: Value, change: Value, curve: Value) -> tuple[Value, ...]:
    """What `solve` needs the local means of: three of contrast, then three of each difference.

    The differences themselves come last.
    """
    return (
        dx * dx, dx * dy, dy * dy,
        dx * change, dy * change, change * change,
        dx * curve, dy * curve, curve * curve,
        change, curve,
    )  # fmt: skip


def solve(
    xx: Value, xy: Value, yy: Value, x: Value, y: Value, mismatch: Value
) -> tuple[Value, Value]:
    """The least-squares shift. Damping keeps it under two pixels where nothing matches."""
    damping = _NOISE + 0.1 * mismatch
    a, c = xx + damping, yy + damping
    scale = 1 / (a * c - xy * xy)
    return (xy * y - c * x) * scale, (xy * x - a * y) * scale


def level_cue(log_energy: Value) -> Value:
    return 0.25 * log_energy + 2.25


def squared_doubts(contrast: Value, mismatch: Value) -> tuple[Value, Value]:
    """How much of its own correction a decoder may apply, to the motion and to the picture.

    Both are zero where the frames agree, so a still region comes back untouched.
    """
    return 0.25 * mismatch / (mismatch + 0.1 * contrast + 1e-5), mismatch / (mismatch + 3e-4)


def advance_path(
    old: Value, steps: Value, corrections: Value, gates: Value, s: Value
) -> tuple[Value, Value, Value]:
    """The new velocity, curvature and bend. Each sequence is in that order."""
    velocity = old[0] + corrections[0] + 2 * gates[0] * steps[0]
    curvature = (old[1] + corrections[1] + 2 * gates[1] * steps[1]) * (s < 0)
    return (
        velocity,
        curvature,
        corrections[2] + gates[2] * curvature + (2 * gates[3] - 1) * velocity,
    )


def time_cues(t: Value, s: Value) -> tuple[Value, Value]:
    return 2 * t - 1, (s < 0) * 2 / (1 - s)


def centred(sample: Value) -> Value:
    """YUV from 0 to 1, brought to about unit spread."""
    return 4 * (sample - 0.5)


def fade_odds(t: Value) -> Value:
    """A cross-fade's weight for the frame before over that for the frame after, never 0."""
    t = t + (t < 0.03) * (0.03 - t) + (t > 0.97) * (0.97 - t)
    return (1 - t) / t


def cubic_weights(share: Value) -> tuple[Value, Value, Value, Value]:
    """Of four samples, for a point `share` of the way between the middle two, as torch has them."""
    rest = 1 - share
    outer = -0.75 * share * rest
    second = (1.25 * share - 2.25) * share * share + 1
    return outer * rest, second, 1 - outer - second, outer * share
