"""`confvfi models`."""

from dataclasses import asdict

from confvfi.cli.options import AsJson, Device
from confvfi.cli.tables import print_rows

_FIGURES = "psnr", "gain_over_blend", "lpips", "detail", "cpu_ms"


def models(device: Device = "auto", as_json: AsJson = False) -> None:
    """List the models, their measured quality, and which one `auto` picks here."""
    from confvfi.inference.devices import find_devices
    from confvfi.models.checkpoint import read_info
    from confvfi.models.registry import CONFIGS, ranked, shipped

    chosen, paths = ranked(find_devices(device)[0])[:1], shipped()
    rows = []
    for name in CONFIGS:
        info = read_info(paths[name]) if name in paths else None
        scores = asdict(info.quality) if info and info.quality else {}
        use = "auto" if name in chosen else "by name" if name in paths else "train it"
        figures = {key: scores.get(key) for key in _FIGURES}
        terms = {"licence": info and info.licence} if as_json else {}  # too wide for the table
        rows.append({"model": name, "use": use, **figures, **terms})
    print_rows(rows, as_json)
