"""The Triton kernels under its interpreter, which needs no GPU."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from confvfi.inference.cuda.pipeline import GpuPipeline
from confvfi.models.build import load_network
from confvfi.models.registry import resolve
from tests.inference.reference import accelerating, assert_is_pytorchs


def test_the_kernels_match_pytorch():
    pytest.importorskip("triton")
    # Triton reads this when it is imported, and the CUDA tests need it unset.
    interpreted = os.environ | {"TRITON_INTERPRET": "1"}
    subprocess.run(
        [sys.executable, "-m", "tests.inference.test_gpu_kernels"], env=interpreted, check=True
    )


@torch.no_grad()
def check(name, t, earlier_t, **shape):
    from confvfi.inference.cuda.fused import FusedPMCRNet, fuse

    pictures = accelerating(earlier_t, **shape)
    network, like = fuse(load_network(resolve(name))), pictures[0]
    assert any(isinstance(part, FusedPMCRNet) for part in network.modules())
    pipeline = GpuPipeline(network, like.format, fused=True)
    frames = [
        pipeline.encode(torch.from_numpy(np.concatenate([plane.ravel() for plane in each.planes])))
        for each in pictures
    ]
    made, _ = pipeline.decode(torch.tensor([t, earlier_t]), *frames)
    assert_is_pytorchs(pipeline.view(made), resolve(name), pictures, t, earlier_t)


if __name__ == "__main__":
    check("pmcrnet-nano", 1.5, -0.5, width=45, height=31, depth=10, chroma=(2, 1))
    check("stdcnet", 0.3, -1.0, width=30, height=28)
