"""The helper with livekit-client, which is fetched here: the cases' namespace has no network."""

import shutil
import subprocess

import pytest

from tests.bridges.livekit_server import needs_livekit
from tests.bridges.namespace import run_cases
from tests.bridges.test_helper import CLIENT

PACKAGES = ["livekit-client@2.25.0", "typescript@7.1.2"]
pytestmark = [needs_livekit, pytest.mark.needs("npm")]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    options = ["--prefix", folder, "--ignore-scripts", "--prefer-offline", "--no-audit", "--silent"]
    subprocess.run(["npm", "install", *options, *PACKAGES], check=True)
    return folder


def test_the_helpers_types_hold(project):
    shutil.copytree(CLIENT, project / "client")
    options = "--allowJs --noEmit --strict --skipLibCheck --target es2022 client/livekit.js"
    subprocess.run(["node_modules/.bin/tsc", *options.split()], cwd=project, check=True)


@pytest.mark.needs("unshare", "ip", "chromium", "ffmpeg")
@pytest.mark.timeout(400)
def test_livekit_in_chromium(project, monkeypatch):
    module = project / "node_modules/livekit-client/dist/livekit-client.esm.mjs"
    monkeypatch.setenv("LIVEKIT_CLIENT", str(module))
    run_cases("livekit_browser_cases.py")
