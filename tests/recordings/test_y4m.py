import numpy as np
import pytest

from tests.footage import read_video, scene, write_video


@pytest.mark.parametrize("kind", [{}, {"depth": 10, "chroma": (2, 1)}], ids=str)
def test_a_file_of_several_writes_is_exact(fill, tmp_path, kind):
    pictures = [scene(n, 641, 361, **kind) for n in range(8)]
    made = read_video(fill(write_video(tmp_path / "a.mkv", pictures))[0])
    np.testing.assert_equal([p.planes for p in made], [p.planes for p in pictures])
