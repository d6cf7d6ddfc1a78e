"""Janus will not do media on loopback, so its cases run in a network namespace of their own."""

import pytest

from tests.bridges.namespace import run_cases


@pytest.mark.needs("janus", "unshare", "ip")
@pytest.mark.timeout(400)
def test_janus():
    run_cases("janus_cases.py", "janus_room_cases.py")


@pytest.mark.needs("janus", "unshare", "ip", "chromium")
@pytest.mark.timeout(400)
def test_janus_in_a_browser():
    run_cases("janus_browser_cases.py")
