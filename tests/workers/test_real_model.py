import asyncio
import subprocess
import sys

import cv2
import numpy as np
import pytest

from confvfi.media.picture import Picture
from confvfi.workers.pool import WorkerPool
from tests.workers.helpers import flat, soon, warm_stream


def panned(shift):
    noise = np.random.default_rng(0).integers(0, 256, (45, 90), dtype=np.uint8)
    scene = cv2.resize(noise, (720, 360), interpolation=cv2.INTER_CUBIC)
    grey = flat(128, 640, 360)
    return Picture(scene[:, shift : shift + 640], grey.u, grey.v)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_the_shipped_model_moves_the_picture(device):
    earlier, before, truth, after = (panned(shift) for shift in (0, 6, 9, 12))

    async def render():
        async with WorkerPool(device=device, workers=1) as pool:
            stream = await warm_stream(pool, before)
            return await stream.render(before, after, 0.5, soon(), (earlier, -1.0))

    made = asyncio.run(render())
    cross_fade = (before.y.astype(float) + after.y) / 2
    assert np.abs(made.y.astype(float) - truth.y).mean() < np.abs(cross_fade - truth.y).mean() / 2


def test_the_parent_never_loads_torch():
    code = (
        "import sys; from confvfi.workers.pool import WorkerPool\n"
        "WorkerPool().open_stream('pmcrnet-nano'); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
