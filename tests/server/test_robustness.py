"""Generated requests, mangled SDP and RTP, and clients that come and go."""

import asyncio
import gc
import logging
import os
import random
import re
import sys
import threading

import pytest

from tests.server.clients import SDP, Publisher, Viewer
from tests.server.conftest import ADMIN, configured
from tests.server.programs import running
from tests.workers.helpers import until

WORDS = ["", "0", "-1", "65536", "4294967296", "9" * 30, "1e9", "x", "*", "é", "\0", "a=", "/", ";"]
ROOMY = {"max_requests_per_s": 10**6}


@pytest.fixture
def unlogged(caplog):
    """Fails a test during which an error was logged, as one that nothing catches is."""
    yield
    gc.collect()
    records = caplog.get_records("call") + caplog.records
    assert not [r.getMessage()[:2000] for r in records if r.levelno >= logging.ERROR]


@configured(admin_token=ADMIN, **ROOMY)
async def test_schemathesis_finds_no_server_error(rig, tmp_path, unlogged):
    await rig.relay.pool.start()  # until then /readyz is rightly 503
    url = f"http://{await rig.listen()}"
    await rig.publish("a")
    (tmp_path / "schemathesis.toml").write_text(
        '[[operations]]\ninclude-name = "PATCH /api/v1/streams/{stream}"\n'
        'parameters = { stream = "a" }\n'
    )
    (tmp_path / "sdp.py").write_text(
        "import schemathesis\n"
        "for kind in ('application/sdp', 'application/trickle-ice-sdpfrag'):\n"
        "    schemathesis.serializer.alias(kind, 'text/plain')\n"
    )
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"]
    command += ["-H", f"Authorization: Bearer {ADMIN}", "--checks", "not_a_server_error"]
    command += ["--phases", "fuzzing", "--max-examples", "15", "--seed", "1"]
    # The feed never ends, and a bridge would dial the generated addresses.
    command += ["--exclude-name", "GET /api/v1/events", "--exclude-name", "POST /api/v1/bridges"]
    async with running(command, tmp_path, SCHEMATHESIS_HOOKS="sdp") as run:
        assert await run.wait() == 0, run.log.read_text()
    assert int(re.search(r"(\d+) generated", run.log.read_text())[1]) > 200


def mangle_sdp(sdp, dice):
    lines = sdp.splitlines()
    for _ in range(dice.randint(1, 3)):
        place = dice.randrange(len(lines))
        words = re.split(r"([ :/=;])", lines[place])
        words[dice.randrange(len(words))] = dice.choice(WORDS)
        lines[place : place + 1] = dice.choice(
            [[], ["".join(words)], ["".join(words)], [lines[place], dice.choice(lines)]]
        )
    return "\r\n".join([*lines, ""])


@configured(**ROOMY)
async def test_mangled_offers_are_answered_or_refused_and_leave_nothing(rig, unlogged):
    await rig.publish("live")
    offers = {
        "/whip/a": await rig.client(Publisher, sound=True).offer(),
        "/whep/live": await rig.client(Viewer).offer(),
    }
    statuses = set()
    for seed in range(600):
        if seed >= 60 and len(statuses) >= 3:  # few manglings leave valid SDP that is unusable
            break
        for url, offer in offers.items():
            mangled = mangle_sdp(offer, random.Random(seed))
            response = await rig.http.post(url, content=mangled, headers=SDP)
            statuses.add(response.status_code)
            if response.status_code == 201:
                await rig.http.delete(response.headers["Location"])
    assert statuses == {201, 400, 422}
    await until(lambda: len(rig.relay.media.sessions) == 1)
    assert (list(rig.relay.streams), rig.metric("viewers")) == (["live"], 0)


def mangle_packet(data, dice):
    data = bytearray(data)
    for _ in range(dice.randint(1, 4)):
        data[dice.randrange(min(len(data), dice.choice([4, 32, 2000])))] = dice.randrange(256)
    return bytes(data[: dice.choice([len(data), len(data), dice.randint(1, len(data))])])


@pytest.mark.parametrize("codec", ["VP8", "H264"])
async def test_mangled_rtp_and_rtcp_harm_no_session(rig, codec, unlogged):
    """Packets are mangled after decryption, where one from a faulty client would be seen."""
    publisher = await rig.publish(codec=codec, fps=30, sound=True)
    viewer = await rig.watch()
    await rig.publish("bystander")
    await until(lambda: viewer.frames)
    dice, sent = random.Random(1), []

    def garbled(handle):
        async def garble(data, *arguments, **options):
            await handle(data, *arguments, **options)
            for _ in range(20):
                sent.append(data)
                await handle(mangle_packet(data, dice), *arguments, **options)

        return garble

    sessions = [
        rig.relay.media.sessions.find(*c.location.split("/")[2:]) for c in (publisher, viewer)
    ]
    for session in sessions:
        transport = session._peer.getTransceivers()[0].receiver.transport
        transport._handle_rtp_data = garbled(transport._handle_rtp_data)
        transport._handle_rtcp_data = garbled(transport._handle_rtcp_data)
    await until(lambda: len(sent) > 3000 or not sessions[0].connected)
    assert all(session.connected for session in sessions)
    bystander = await rig.watch("bystander")
    await until(lambda: len(bystander.frames) >= 3)
    assert (await rig.http.get("/api/v1/streams")).status_code == 200


async def come_and_go(rig, cycle):
    """A publisher that is dropped in one of three ways once it has been seen. Some have viewers."""
    watched = cycle % 5 == 0
    clients = [await Publisher(rig.http, sound=watched).connect(f"/whip/{cycle}")]
    await until(lambda: rig.relay.media.streams[str(cycle)].stream.has_picture)
    if watched:
        clients.append(await Viewer(rig.http).connect(f"/whep/{cycle}"))
        await until(lambda: clients[1].frames)
    if cycle % 3 == 1:
        await rig.http.delete(clients[0].location)
    elif cycle % 3 == 2:
        await rig.http.delete(f"/api/v1/streams/{cycle}")
    for client in clients:
        await client.peer.close()


async def holdings(rig, cycles):
    for first in cycles[::10]:
        await asyncio.gather(*(come_and_go(rig, first + offset) for offset in range(10)))
    await until(lambda: not rig.relay.media.sessions)
    rig.relay.journal.summaries.clear()  # kept on purpose, up to a bound
    for _ in range(3):  # cancelled tasks end, and what one collection finalises the next one frees
        await asyncio.sleep(0.3)
        gc.collect()
    return {
        "tasks": len(asyncio.all_tasks()),
        "sockets": len(os.listdir("/dev/fd")),  # noqa: PTH208
        "threads": sum(not t.name.startswith("asyncio") for t in threading.enumerate()),
        "series": (await rig.http.get("/metrics")).text.count("\n"),
        "blocks": sys.getallocatedblocks(),
    }


@pytest.mark.timeout(400)
@configured(peer_timeout_s=60, **ROOMY)
async def test_200_publishers_leave_memory_tasks_sockets_and_series_as_they_were(rig, unlogged):
    before = await holdings(rig, range(10))
    after = await holdings(rig, range(10, 210))
    assert after.pop("blocks") - before.pop("blocks") < 200 * 15  # one session holds thousands
    assert after == before
