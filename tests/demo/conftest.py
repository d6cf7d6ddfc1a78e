import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.demo.people import PATIENCE_MS, Person
from tests.e2e.conftest import CHROMIUM_FLAGS, serving

expect.set_options(timeout=PATIENCE_MS)

ADMIN = "an-admin-token-for-these-tests"

# Sound must play with no leave from a flag, as it does for a user.
FLAGS = [flag for flag in CHROMIUM_FLAGS if "autoplay" not in flag] + [
    "--host-resolver-rules=MAP plain.test 127.0.0.1",
    "--no-proxy-server",
]


@pytest.fixture(scope="module")
def url():
    # The wide budget keeps frames coming on a busy machine.
    with serving("--budget-ms", "400", env={"CONFVFI_ADMIN_TOKEN": ADMIN}) as server:
        yield server.url


@pytest.fixture(scope="module")
def launch():
    with sync_playwright() as playwright:
        yield lambda flags: playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=flags
        )


@pytest.fixture(scope="module")
def browser(launch, tmp_path_factory):
    """Its camera is tiny, so that a whole call fits on two cores. It shows a bar that slides."""
    width, height, camera = 160, 90, tmp_path_factory.mktemp("camera") / "bar.y4m"
    with camera.open("wb") as file:
        file.write(f"YUV4MPEG2 W{width} H{height} F30:1 Ip C420jpeg\n".encode())
        for step in range(-120, 120, 2):
            row = bytes(220 if 0 <= x - abs(step) < 30 else 40 + x // 2 for x in range(width))
            file.write(b"FRAME\n" + row * height + b"\x80" * (width * height // 2))
    return launch([*FLAGS, f"--use-file-for-fake-video-capture={camera}"])


@pytest.fixture
def visit(browser):
    """Opens tabs of one window, so that they share its six connections to the server."""
    # Few pixels, since they are composed without a GPU.
    context = browser.new_context(viewport={"width": 900, "height": 640}, device_scale_factor=0.3)
    people = []

    def visit(url, script=""):
        people.append(Person(context, url, script))
        return people[-1]

    yield visit
    context.close()
    assert [problem for person in people for problem in person.problems] == []
