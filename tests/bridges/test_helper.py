"""The client helper: its types, its choice in simulated time, and its WHEP player."""

import subprocess
from pathlib import Path

import pytest

import confvfi_demo
from tests.bridges import manual
from tests.bridges.browsing import Tile, site

CLIENT = Path(confvfi_demo.__file__).with_name("static") / "client"


@pytest.mark.needs("tsc")
def test_its_types_hold():
    options = "--allowJs --noEmit --strict --skipLibCheck --target es2022 --lib es2022,dom"
    # LiveKit's need the types of livekit-client, and are checked with its other tests.
    modules = set(CLIENT.glob("*.js")) - set(CLIENT.glob("livekit*"))
    subprocess.run(["tsc", *options.split(), *modules], cwd=CLIENT, check=True)


@pytest.mark.needs("node")
def test_its_choices(tmp_path):
    for module in [*CLIENT.glob("*.js"), Path(__file__).with_name("helper_cases.mjs")]:
        (tmp_path / module.name).write_text(module.read_text())
    (tmp_path / "package.json").write_text('{"type": "module"}')
    subprocess.run(["node", "helper_cases.mjs"], cwd=tmp_path, check=True)


@pytest.mark.needs("mediamtx", "chromium")
@pytest.mark.usefixtures("headroom")
async def test_a_waiting_whep_viewer_moves_to_the_copy_and_back(mediamtx, sidecar, tmp_path):
    lines = manual.example("mediamtx", "js", mediamtx.for_manual)
    files = {
        "index.html": '<video height="360" width="40"></video><script type="module" src="whep.js">'
        "</script>",
        "manual.js": lines.replace("http://127.0.0.1:8080/static", "."),
        "client": CLIENT,
    }
    async with site(tmp_path / "site", files) as page:
        tile = Tile(page, "seen")
        await sidecar.warm_up()
        await page.evaluate("url => publish(url)", f"{mediamtx.webrtc}/live/stage/whip")
        await page.wait_for_function("() => seen.moves.length > 3")
        await sidecar.make(manual.bridge("mediamtx", mediamtx.for_manual))
        await tile.smooth()
        await page.wait_for_function("() => playing() === 1")
        swaps = await page.evaluate("seen.swaps.length")
        await sidecar.delete("studio")
        await page.wait_for_function(
            f"() => seen.swaps.length > {swaps} && playing() === 1"
            " && Math.min(seen.moves.at(-1), seen.sounds.at(-1)) > seen.swaps.at(-1)"
        )
