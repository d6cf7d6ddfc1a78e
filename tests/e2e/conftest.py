"""The real command, the shipped model and a real browser."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

SERVE = [sys.executable, "-c", "from confvfi.cli.main import main; main()", "serve"]
LOOPBACK_ONLY = os.environ | {"CONFVFI_MEDIA_ADDRESSES": '["127.0.0.1"]'}
CHROMIUM_FLAGS = [
    "--allow-loopback-in-peer-connection",
    "--autoplay-policy=no-user-gesture-required",
    "--disable-features=WebRtcHideLocalIpsWithMdns",
    "--disable-gpu",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
]


@contextmanager
def serving(*options, env=None):
    """Yields the process, its address in `url`, once it says that it is ready."""
    command = [*SERVE, "--port", "0", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=LOOPBACK_ONLY | (env or {}), text=True, **pipes) as process:
        try:
            greeting = process.stdout.readline() + process.stdout.readline()
            assert "confvfi: ready" in greeting, greeting
            process.url = re.search(r'https?://[^\s"]+/', greeting)[0]
            yield process
        finally:
            process.send_signal(signal.SIGINT)


@pytest.fixture(scope="module")
def relay():
    # The wide budget keeps frames coming on a busy machine.
    with serving("--budget-ms", "400") as process:
        yield process


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
        )


@pytest.fixture
def page(browser, relay):
    page = browser.new_page(bypass_csp=True)
    page.goto(relay.url)
    yield page
    page.close()
