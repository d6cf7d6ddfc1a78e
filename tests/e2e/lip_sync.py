"""`python -m tests.e2e.lip_sync`: how late a flash is beside its beep in Chromium, in each mode.

A call with no server runs alongside, and shows what the browser and the page add by themselves.
"""

import shutil
from statistics import median

from playwright.sync_api import sync_playwright

from tests.e2e.conftest import CHROMIUM_FLAGS, serving
from tests.e2e.test_browser import run

PHASES = {
    "30 fps, forwarded": {"fps": 30},
    "10 fps, interpolated": {"fps": 10},
    "10 fps, predicted": {"fps": 10, "controls": {"budget_ms": 0}},
    "5 fps, at the budget": {"fps": 5, "controls": {"budget_ms": 150}},
    "5 fps, switched off": {"fps": 5, "controls": {"enabled": False}},
    "15 fps, switched on": {"fps": 15, "controls": {"enabled": True}},
    "30 fps again": {"fps": 30},
}

if __name__ == "__main__":
    with serving() as relay, sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS).new_page(
            bypass_csp=True
        )
        page.goto(relay.url)
        phases = [phase | {"count": 10} for phase in PHASES.values()]
        routes = run(page, "measureSync", routes=["smooth", "direct"], phases=phases)
    print(f"{'Median ms':22} relay  its first three  direct")
    for name, relayed, direct in zip(PHASES, *routes, strict=True):
        print(f"{name:22}{median(relayed):6.0f}{median(relayed[:3]):17.0f}{median(direct):8.0f}")
