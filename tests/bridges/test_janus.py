"""Janus will not do media on loopback, so its cases run in a network namespace of their own."""

import pytest

from tests.bridges.namespace import run_cases


@pytest.mark.needs("janus", "unshare", "ip", "chromium")
@pytest.mark.timeout(400)
@pytest.mark.parametrize(
    "name", ["janus_cases.py", "janus_room_cases.py", "janus_browser_cases.py"]
)
def test_janus(name):
    run_cases(name)
