"""`confvfi serve` as a process."""

import signal
import socket
import subprocess

import httpx
import pytest

from tests.e2e.conftest import LOOPBACK_ONLY, SERVE, serving


def test_it_prints_its_address_gets_ready_and_stops_quietly():
    with serving() as process:
        assert httpx.get(f"{process.url}readyz", trust_env=False).status_code == 200
        assert "<video" in httpx.get(process.url, trust_env=False).text
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=20)[0] == ""


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--host", "0.0.0.0"], "not a loopback address"),
        (["--model", "nonesuch"], "nonesuch"),
        ([], "already in use"),
    ],
)
def test_it_refuses_to_start_in_one_line(options, complaint):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*SERVE, "--port", str(taken.getsockname()[1]), *options]
        done = subprocess.run(command, env=LOOPBACK_ONLY, capture_output=True, text=True)
    assert done.returncode == 1
    assert complaint in done.stderr
    assert done.stderr.count("\n") == 1
