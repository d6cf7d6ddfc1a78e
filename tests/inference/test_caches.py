import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from confvfi.inference.cpu.caches import cache_folder
from confvfi.inference.cpu.jit import kernel

DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "zeroed": lambda path: path.write_bytes(path.read_bytes()[:-999] + bytes(999)),
    "deleted": lambda path: path.unlink(),
    "swept away": lambda path: shutil.rmtree(path.parent),
}
RENDER = """
import numpy as np, confvfi
before = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
print(confvfi.load_model(device="cpu").interpolate(before, np.roll(before, 2, 1)).tobytes().hex())
"""


def total(values):
    return values[0] + values[1]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_kernel_is_compiled_again_and_kept(tmp_path, monkeypatch, damage):
    def run():
        compiled = kernel(total)
        assert compiled(np.array([2, 3])) == 5
        return "loaded" if compiled.stats.cache_hits else "compiled"

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert [run(), run()] == ["compiled", "loaded"]
    [entry] = cache_folder().glob("*.kernel")
    DAMAGE[damage](entry)
    assert [run(), run()] == ["compiled", "loaded"]


def test_a_new_process_mends_damaged_layers_and_compiles_no_sound_kernel(tmp_path, monkeypatch):
    def render():
        return subprocess.check_output([sys.executable, "-c", RENDER])

    def kernels():
        return {path: path.stat().st_ino for path in cache_folder().glob("*.kernel")}

    right, sound = render(), cache_folder()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    shutil.copytree(sound, cache_folder(), dirs_exist_ok=True)
    for entry in cache_folder().glob("*.layers"):
        DAMAGE["zeroed"](entry)
    before = kernels()
    assert render() == right
    assert kernels() == before
