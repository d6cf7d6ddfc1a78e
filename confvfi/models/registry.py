"""Models by name. Free of torch."""

import math
from pathlib import Path

from confvfi.errors import ConfvfiError
from confvfi.models.checkpoint import MODEL_FILE, STATE_FILE, Quality, read_info
from confvfi.models.config import Config, PMCRNetConfig, STDCNetConfig

WEIGHTS_FOLDER = Path(__file__).with_name("weights")
FAST_PATH = "pmcrnet-nano"
REAL_TIME_MS = 1000 / 30
CLEAR_MARGIN_DB = 0.1
_DB_PER_DOUBLED_COST = 0.05
_DB_PER_LOG_LPIPS = 5.0  # 1 % of LPIPS for 0.05 dB, about the rate at which training trades them
_DB_PER_LOG_DETAIL = 2.0

_PMCRNET = PMCRNetConfig(
    encoder_widths=(16, 32, 64, 96, 96),
    decoder_widths=(112, 128, 128, 96, 48),
    groups=1,
    trajectory=True,
    compared_frames=3,
    cubic=True,
    working_pixels=640 * 480,
)

CONFIGS: dict[str, Config] = {
    "pmcrnet-nano": PMCRNetConfig(
        encoder_widths=(8, 16, 24, 32),
        decoder_widths=(48, 32, 32),
        depth=2,
        groups=1,
        trajectory=True,
        cubic=True,
        working_pixels=110_000,
    ),
    "pmcrnet": _PMCRNET,
    "stdcnet": STDCNetConfig(
        embedding_width=16,
        widths=(24, 48),
        depths=(1, 1),
        chunk_lengths=(4, 4),
        expansion=2,
        head_width=48,
        kernel=2,
        tap_spacing=0.5,
        guide=_PMCRNET,
        frames=3,
        cubic=True,
        working_pixels=1920 * 1088,
    ),
    "pmcrnet-paper": PMCRNetConfig(),
    "stdcnet-paper": STDCNetConfig(),
}


def shipped() -> dict[str, Path]:
    paths = {name: WEIGHTS_FOLDER / f"{name}.safetensors" for name in CONFIGS}
    return {name: path for name, path in paths.items() if path.exists()}


def real_time(device: str) -> dict[str, Quality]:
    """The shipped models that can keep up with a call on `device`, cheapest first."""
    scored = {name: score for name, path in shipped().items() if (score := read_info(path).quality)}
    costs = {name: score.cpu_ms or math.inf for name, score in scored.items()}
    limit = REAL_TIME_MS if device == "cpu" else math.inf
    return {
        name: scored[name] for name in sorted(costs, key=costs.__getitem__) if costs[name] <= limit
    }


def ranked(device: str) -> list[str]:
    """The models that `auto` uses, best first. Each is clearly better than every cheaper one."""
    ladder: list[str] = []
    scores = real_time(device)
    for name, quality in scores.items():
        if not ladder or _worth_its_cost(quality, scores[ladder[0]]):
            ladder.insert(0, name)
    return ladder


def _worth_its_cost(dearer: Quality, cheaper: Quality) -> bool:
    """Whether it is clearly better, counting each score that both have as so many dB."""
    lead, margin = dearer.gain_over_blend - cheaper.gain_over_blend, CLEAR_MARGIN_DB
    if dearer.lpips and cheaper.lpips:
        lead += _DB_PER_LOG_LPIPS * math.log(cheaper.lpips / dearer.lpips)
    if dearer.detail and cheaper.detail:
        lead += _DB_PER_LOG_DETAIL * (abs(math.log(cheaper.detail)) - abs(math.log(dearer.detail)))
    if dearer.cpu_ms and cheaper.cpu_ms:
        margin = max(margin, _DB_PER_DOUBLED_COST * math.log2(dearer.cpu_ms / cheaper.cpu_ms))
    return lead >= margin


def resolve(model: str, device: str = "cpu") -> Path:
    """The checkpoint that `auto`, a name, a path or a run's folder stands for."""
    if model == "auto":
        if not (best := ranked(device)):
            raise ConfvfiError(
                f"no shipped model is recorded as fast enough for {device}: name one"
            )
        model = best[0]
    if model in shipped():
        return shipped()[model]
    if model in CONFIGS:
        raise ConfvfiError(
            f"{model} has no trained weights: run `confvfi train --recipe {model}` "
            "and pass the checkpoint's path as the model"
        )
    path = Path(model).expanduser()
    run = path.parent if path.name == STATE_FILE else path
    if (run / MODEL_FILE).is_file():
        path = run / MODEL_FILE
    if not path.is_file():
        names = ", ".join(["auto", *shipped()])
        raise ConfvfiError(
            f"no model {model!r}: give one of {names}, a checkpoint's path or a run's folder"
        )
    read_info(path)
    return path
