"""Sound through loss: requests, redundancy, and the order in which packets leave."""

import random
import re

import pytest

from confvfi_server.codecs import red
from confvfi_server.common.frames import Encoded
from confvfi_server.rtc.receive import audio
from confvfi_server.stream.sync import delay_line
from tests.server.clients import SDP, Publisher


def packet(number):
    return Encoded(b"%d" % number, (960 * number - 5000) % 2**32)


class Path:
    """A receiver and a delay line, on a clock of the test's own. Packets are 20 ms apart."""

    def __init__(self, monkeypatch):
        self.ms, self.delay, self.played, self.asked = 0, 0, [], []
        for module in (audio, delay_line):
            monkeypatch.setattr(module, "now", lambda: 90 * (1000 + self.ms))
        monkeypatch.setattr(delay_line.Timer, "set", lambda *_: None)
        self.line = delay_line.AudioDelayLine(self.played.append)
        self.receiver = audio.AudioReceiver(
            lambda one: self.line.add(one, 90 * self.delay),
            lambda ssrc, numbers: self.asked.extend((n + 6) % 2**16 for n in numbers),
        )

    def play(self, numbers, copies=0):
        for number in numbers:
            self.ms = max(self.ms, 20 * number)
            self.line._release()
            packets = [packet(n) for n in range(max(0, number - copies), number + 1)]
            self.receiver.add(1, (number - 6) % 2**16, packets)
        self.ms += 1000
        self.line._release()
        return [int(one.data) for one in self.played]


@pytest.fixture
def path(monkeypatch):
    return Path(monkeypatch)


def test_a_lost_packet_is_asked_for_and_takes_its_place_once(path):
    path.delay = 100
    assert path.play([0, 1, 2, 3, 4, 5, 7, 8, 9, 6, 6, 10]) == list(range(11))
    assert path.asked == [6]
    assert len({(one.timestamp - 960 * int(one.data)) % 2**32 for one in path.played}) == 1


def test_with_no_delay_a_swapped_packet_is_passed_on_and_a_much_later_one_is_not(path):
    assert path.play([0, 2, 1, 4, 5, 6, 7, 3]) == [0, 2, 1, 4, 5, 6, 7]


def test_redundant_copies_fill_holes_with_no_request(path):
    assert path.play([0, 1, 3, 4, 6, 7], copies=1) == list(range(8))
    assert not path.asked


def test_red_holds_what_fits_and_survives_nonsense():
    packets = [packet(4), packet(5), packet(6)]
    for size, kept in ((100, 3), (8, 2), (2, 1)):
        payload = red.pack(packets[2], packets[:2], 111, size)
        assert red.unpack(payload, packets[2].timestamp) == packets[-kept:]
    assert red.pack(packet(90), packets, 111, 100) == b"\x6f90"
    assert red.pack(packet(6), [packet(5)], 111, 100) == b"\xef\x0f\x00\x01\x6f56"
    rng = random.Random(0)
    for payload in (rng.randbytes(rng.randrange(20)) for _ in range(2000)):
        assert sum(len(one.data) for one in red.unpack(payload, 0)) <= len(payload)


@pytest.mark.parametrize("stereo", [False, True])
async def test_the_answer_has_fec_nack_and_red_and_stereo_only_if_offered(rig, stereo):
    publisher = rig.client(Publisher)
    publisher.add("audio", "sendonly")
    offer = await publisher.offer()
    offer = re.sub(r"(?<!:..:)\b96\b(?!:)", "120", offer)  # but not in a fingerprint
    offer = offer.replace("a=rtpmap:63", "a=fmtp:63 120/120\r\na=rtpmap:63")
    offer = offer.replace("a=rtpmap:120", f"a=fmtp:120 sprop-stereo={stereo:d}\r\na=rtpmap:120")
    answer = (await rig.http.post("/whip/a", content=offer, headers=SDP)).text
    assert {"a=rtcp-fb:120 nack", "a=fmtp:63 120/120"} <= set(answer.splitlines())
    assert re.search("a=fmtp:120 .*useinbandfec=1", answer)
    assert ("stereo=1" in answer) == stereo
