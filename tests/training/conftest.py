import pytest

from confvfi.models.config import PMCRNetConfig
from confvfi.training.job import TrainingJob
from confvfi.training.recipes import Recipe
from tests.footage import scene, write_video


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my vidéos")
    for seed in range(3):
        pictures = [scene(time, 96, 64, seed=seed) for time in range(16)]
        write_video(folder / f"person{seed}__take.mkv", pictures)
    return folder


@pytest.fixture
def job(videos, tmp_path):
    config = PMCRNetConfig(
        encoder_widths=(4, 8, 8), decoder_widths=(8, 8), depth=1, groups=1, trajectory=True
    )
    recipe = Recipe(
        steps=8, batch_size=8, crops=((32, 1), (16, 2)), detail_weight=0.1, compressed_share=0.2
    )
    return TrainingJob(
        name="tiny",
        recipe_name="pmcrnet-nano",
        config=config,
        recipe=recipe,
        data=videos,
        output=tmp_path / "run",
    )
