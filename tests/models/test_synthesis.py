import math

import torch

from confvfi.models.synthesis import Synthesis, synthesise


def plain_deformable(offsets, weights, frames):
    """STDC-Net's equations 2 and 3, one sample at a time."""
    taps, _, height, width = offsets.shape

    def sample(frame, x, y):
        x, y = x.clamp(0, width - 1), y.clamp(0, height - 1)
        left, top = min(math.floor(x.item()), width - 2), min(math.floor(y.item()), height - 2)
        rows = frame[:, top : top + 2, left : left + 2]
        line = rows[:, 0] + (y - top) * (rows[:, 1] - rows[:, 0])
        return line[:, 0] + (x - left) * (line[:, 1] - line[:, 0])

    def pixel(x, y):
        return sum(
            weights[tap, y, x]
            * sample(frames[2 * tap // taps], x + offsets[tap, 0, y, x], y + offsets[tap, 1, y, x])
            for tap in range(taps)
        )

    rows = [torch.stack([pixel(x, y) for x in range(width)], 1) for y in range(height)]
    return torch.stack(rows, 1)


def test_deformable_sampling_and_its_gradients_equal_a_plain_reference():
    torch.manual_seed(0)
    offsets = (2 * torch.randn(8, 2, 5, 6, dtype=torch.double)).requires_grad_()
    weights = torch.rand(8, 5, 6, dtype=torch.double, requires_grad=True)
    frames = torch.rand(2, 3, 5, 6, dtype=torch.double, requires_grad=True)
    probe = torch.randn(3, 5, 6, dtype=torch.double)

    synthesis = Synthesis(offsets[None], weights[None], torch.zeros(1, 3, 5, 6))
    ours = synthesise(synthesis, frames[:1], frames[1:])[0]
    reference = plain_deformable(offsets, weights, frames)

    torch.testing.assert_close(ours, reference)
    inputs = offsets, weights, frames
    torch.testing.assert_close(
        torch.autograd.grad((ours * probe).sum(), inputs),
        torch.autograd.grad((reference * probe).sum(), inputs),
    )


def test_offsets_grow_with_the_cell_on_each_axis():
    offsets = torch.ones(1, 2, 2, 4, 4)
    synthesis = Synthesis(offsets, torch.full((1, 2, 4, 4), 0.5), torch.zeros(1, 3, 4, 4))
    frame = torch.rand(1, 3, 16, 8)
    made = synthesise(synthesis, frame, frame, cubic=True, cell=(4.0, 2.0))
    torch.testing.assert_close(made[..., :-4, :-2], frame[..., 4:, 2:])
