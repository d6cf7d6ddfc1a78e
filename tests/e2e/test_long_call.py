"""A call that outlasts every timeout of ICE. The rest of the suite runs while it lasts."""

import re
import subprocess

import httpx
import pytest

from tests.e2e.conftest import LOOPBACK_ONLY, serving

pytestmark = pytest.mark.needs("ffmpeg-whip")
SECONDS, FPS = 50, 10  # consent expires after 40 s at the latest


@pytest.fixture(scope="session")
def call():
    with serving(env={"CONFVFI_PEER_TIMEOUT_S": "20"}) as relay:
        command = f"""ffmpeg-whip -nostdin -v error -re -f lavfi -i testsrc2=s=160x96:r={FPS}
            -re -f lavfi -i sine=r=48000 -t {SECONDS} -c:v libx264 -profile:v baseline
            -tune zerolatency -g 10 -c:a libopus -ac 2 -f whip -handshake_timeout 60000
            {relay.url}whip/long"""
        env = LOOPBACK_ONLY | {"no_proxy": "127.0.0.1"}
        with subprocess.Popen(command.split(), env=env, stderr=subprocess.PIPE) as ffmpeg:
            yield relay, ffmpeg
            ffmpeg.kill()


@pytest.mark.first
def test_ffmpeg_starts_a_long_call(call):
    assert call[1].poll() is None


@pytest.mark.last
def test_ffmpeg_stays_connected_though_it_answers_no_consent_checks(call):
    relay, ffmpeg = call
    complaints = ffmpeg.communicate(timeout=2 * SECONDS)[1]
    assert ffmpeg.returncode == 0, complaints
    metrics = httpx.get(f"{relay.url}metrics", trust_env=False).text
    frames = float(re.search(r"^confvfi_frames_in_total (\S+)", metrics, re.M)[1])
    assert frames >= FPS * (SECONDS - 2)
