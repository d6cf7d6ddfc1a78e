"""`confvfi serve` as a process."""

import asyncio
import json
import signal
import socket
import ssl
import subprocess

import httpx
import pytest

from tests.e2e.conftest import LOOPBACK_ONLY, SERVE, serving
from tests.server.clients import SDP, Publisher, Viewer
from tests.server.conftest import ADMIN, bearer
from tests.workers.helpers import until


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
        (["--config", "/dev/null/relay.toml"], "cannot read"),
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


@pytest.mark.needs("openssl")
async def test_over_tls_sigterm_lets_a_call_finish_and_the_json_log_holds_no_secret(tmp_path):
    cert, key = str(tmp_path / "cert.pem"), str(tmp_path / "key.pem")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=relay"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    await asyncio.to_thread(subprocess.run, request.split() + names, capture_output=True)
    settings = {"TLS_CERT": cert, "TLS_KEY": key, "ADMIN_TOKEN": ADMIN, "DRAIN_S": "600"}
    settings |= {"LOG_FORMAT": "json", "LOG_LEVEL": "info"}
    with serving(env={f"CONFVFI_{name}": value for name, value in settings.items()}) as process:
        trust = ssl.create_default_context(cafile=cert)
        async with httpx.AsyncClient(
            base_url=process.url, verify=trust, headers=bearer(ADMIN), trust_env=False, timeout=60
        ) as http:
            publisher, latecomer, viewer = Publisher(http), Publisher(http), Viewer(http)
            await publisher.connect("/whip/a")
            process.send_signal(signal.SIGTERM)
            while (await http.get("/readyz")).status_code != 503:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            refused = await http.post("/whip/b", content=await latecomer.offer(), headers=SDP)
            assert (refused.status_code, refused.text) == (503, "The relay is stopping\n")
            await viewer.connect("/whep/a")
            await until(lambda: len(viewer.frames) >= 5)
            for client in (publisher, latecomer, viewer):
                await client.peer.close()
        log = (await asyncio.to_thread(process.communicate, timeout=60))[0]
    assert process.returncode == 0
    events = [json.loads(line).get("event") for line in log.splitlines()]
    assert events == ["started", "draining", "summary", "ended", "closed"]
    assert ADMIN not in log
    assert publisher.location.rpartition("/")[2] not in log
