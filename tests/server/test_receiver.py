"""Packets in, whole frames out: loss, reordering and simulcast, on a clock of the test's own."""

import base64
import random

import pytest

from confvfi_server.common.frames import Codec
from confvfi_server.rtc.answer import tune_answer
from confvfi_server.rtc.receive import receiver
from confvfi_server.rtc.receive.assembler import MAX_PACKETS, Fragment

KEYS = {
    Codec.VP8: b"\0\0\0\x9d\x01\x2a",
    Codec.H264: b"\0\0\0\1\x67s\0\0\0\1\x68s\0\0\0\1\x65",
    Codec.VP9: b"\x08\x82\x49\x83\x42",
    Codec.AV1: b"\x28\2\x08s\x30\x10",
}


class Wire:
    """Frames of two packets, 33 ms apart, with sequence numbers about to wrap."""

    def __init__(self, monkeypatch):
        self.ms, self.codec = 1000, Codec.VP8
        self.frames, self.nacks, self.plis, self.sent = [], [], [], {}
        monkeypatch.setattr(receiver, "now", lambda: 90 * self.ms)
        monkeypatch.setattr(receiver.Timer, "set", lambda _, ticks: setattr(self, "wake", ticks))
        feedback = receiver.Feedback(
            lambda ssrc, numbers: self.nacks.append((self.ms, numbers)),
            lambda ssrc: self.plis.append((self.ms, ssrc)),
            lambda fate, packets: None,
        )
        self.rtp, self.wake = receiver.RtpReceiver(self.frames.append, feedback), None

    def wait(self, ms):
        for _ in range(ms):
            self.ms += 1
            if self.wake and self.wake <= 90 * self.ms:
                self.rtp._send_feedback()

    def frame(self, *, key=False, lose=(), ssrc=1, size=10, wait=33, start=None, rest=None):
        sent = self.sent.setdefault(ssrc, {})
        start = start or (KEYS[self.codec] if key else b"\0\1\x30")
        for part, data in enumerate([start, rest or bytes([ssrc]) * size]):
            number = (65530 + len(sent)) % 2**16
            sent[number] = Fragment(data, 90 * self.ms, marker=part == 1)
            if part not in lose:
                self.rtp.add(self.codec, ssrc, number, sent[number], retransmitted=False)
        self.wait(wait)

    def resend(self):
        for number in self.nacks[-1][1]:
            self.rtp.add(self.codec, 1, number, self.sent[1][number], retransmitted=True)


@pytest.fixture
def wire(monkeypatch):
    return Wire(monkeypatch)


def test_frames_wait_for_a_retransmission_and_leave_in_order(wire):
    for index in range(6):
        wire.frame(key=index == 0, lose=[0] if index == 3 else [])
    assert (len(wire.frames), wire.nacks[0][1]) == (3, [0])
    wire.resend()
    assert [frame.timestamp // 90 for frame in wire.frames] == list(range(1000, 1166, 33))
    assert not wire.plis
    assert not any(frame.after_loss for frame in wire.frames)


SPS, PPS, IDR = b"\0\0\0\1\x67\x42\xc0\x1f\x80", b"\0\0\0\1\x68\xce", b"\0\0\0\1\x65\x88"


@pytest.mark.parametrize("source", ["the SDP", "the first key frame", "a frame of their own"])
def test_every_key_frame_gets_parameter_sets_that_came_only_once(wire, source):
    wire.codec = Codec.H264
    if source == "the SDP":
        wire.rtp.sprop = ",".join(base64.b64encode(unit[4:]).decode() for unit in (SPS, PPS))
    else:
        wire.frame(start=SPS, rest=PPS + IDR * (source == "the first key frame"))
    wire.frame(start=IDR)
    wire.frame(lose=[0], wait=1100)
    wire.frame()
    wire.frame(start=IDR)
    assert len(wire.frames) == 2 + (source == "the first key frame")
    assert all(frame.data.startswith(SPS + PPS + IDR) for frame in wire.frames)


def test_a_key_frame_waits_for_its_own_lost_parameter_sets(wire):
    wire.codec, resized = Codec.H264, SPS + b"larger"
    wire.frame(start=SPS + PPS + IDR)
    wire.frame(start=resized + PPS, rest=IDR, lose=[0])
    assert len(wire.frames) == 1
    wire.resend()
    assert wire.frames[1].data == resized + PPS + IDR


@pytest.mark.parametrize("order", [(1, 2), (1, 2, 1)])
def test_a_new_ssrc_is_followed_from_its_first_key_frame(wire, order):
    for ssrc in order:
        for index in range(40):
            wire.frame(key=index == 0, ssrc=ssrc, size=900 // ssrc)
    assert [frame.data[-1] for frame in wire.frames] == [n for n in order for _ in range(40)]
    assert not wire.plis


def test_a_simulcast_layer_that_starts_does_not_displace_a_better_one(wire):
    wire.rtp.simulcast = True
    for index in range(40):
        wire.frame(key=index == 0, size=900, wait=16)
        if index >= 20:
            wire.frame(key=index == 20, ssrc=2, wait=16)
    assert [frame.data[-1] for frame in wire.frames] == [1] * 40


@pytest.mark.parametrize("round_trip", [10, 150])
def test_retries_are_timed_by_the_round_trip(wire, round_trip):
    wire.frame(key=True)
    for _ in range(5):
        wire.frame(lose=[0], wait=round_trip)
        wire.resend()
        wire.wait(33)
    wire.nacks.clear()
    wire.frame(lose=[0], wait=400)
    assert round_trip < wire.nacks[1][0] - wire.nacks[0][0] < 1.2 * round_trip + 20


@pytest.mark.parametrize("codec", Codec)
def test_a_hopeless_loss_asks_for_a_key_frame_and_only_a_whole_one_ends_it(wire, codec):
    wire.codec = codec
    wire.frame(key=True)
    wire.frame(lose=[1])
    while not wire.plis:
        wire.frame()
    assert wire.plis[0][0] - wire.nacks[0][0] < 400
    wire.frame(key=True, lose=[0])
    wire.frame()
    assert len(wire.frames) == 1
    wire.resend()
    assert [(f.is_key, f.after_loss) for f in wire.frames[1:]] == [(True, True), (False, False)]


def test_requests_that_vanish_in_an_outage_do_not_end_the_repair(wire):
    wire.frame(key=True)
    wire.frame(lose=[0], wait=600)
    wire.resend()
    assert (len(wire.frames), wire.plis) == (2, [])


def test_a_key_frame_does_not_wait_for_older_holes(wire):
    wire.frame(key=True)
    wire.frame(lose=[1])
    wire.frame(key=True, wait=300)
    assert [frame.after_loss for frame in wire.frames] == [False, True]
    assert len(wire.nacks) == 1


def test_the_best_simulcast_layer_is_followed_and_a_lesser_one_when_it_stops(wire):
    def play(seconds, sizes):
        for _ in range(round(30 * seconds)):
            asked, wire.plis = {ssrc for _, ssrc in wire.plis}, []
            for ssrc, size in sizes.items():
                wire.frame(
                    key=ssrc in asked or ssrc not in wire.sent, ssrc=ssrc, size=size, wait=11
                )
        return wire.frames[-1].data[-1]

    wire.rtp.simulcast = True
    assert play(1, {1: 100, 2: 900, 3: 300}) == 2
    assert play(0.7, {1: 100, 3: 300}) == 3
    layers = [frame.data[-1] for frame in wire.frames]
    assert all(wire.frames[n].is_key for n in range(1, len(layers)) if layers[n] != layers[n - 1])


@pytest.mark.parametrize("codec", Codec)
@pytest.mark.parametrize("markers", [0, 0.3])
def test_nonsense_gives_no_frame_before_a_key_frame_and_takes_bounded_memory(wire, codec, markers):
    rng, sequence = random.Random(0), 0
    payloads = [*KEYS.values(), SPS, SPS[:5], PPS, IDR, IDR[:5], IDR[:4], b"", b"x"]
    for index in range(3000):
        sequence += rng.choice([-5000, -3, 0, 400]) if rng.random() < markers / 10 else 1
        fragment = Fragment(rng.choice(payloads), int(index * markers), rng.random() < markers)
        wire.rtp.add(codec, 1, sequence % 2**16, fragment, retransmitted=False)
    assert bool(wire.frames) == bool(markers)
    assert all(frame.is_key for frame in wire.frames if frame.after_loss or frame is wire.frames[0])
    assert len(wire.rtp._layers[1].assembler._fragments) <= MAX_PACKETS


def test_the_answer_asks_for_a_brisk_start_and_accepts_every_layer():
    video = "m=video 9 RTP 96 98\r\na=rtpmap:96 VP8/90000\r\n"
    video += "a=rtpmap:98 H264/90000\r\na=fmtp:98 a=1\r\n"
    tuned = tune_answer(f"v=0\r\n{video}m=audio 9 RTP 111\r\n", "a=simulcast:send q;~f\r\n")
    assert tuned.splitlines()[-6:] == [
        "a=fmtp:98 a=1;x-google-start-bitrate=1500",
        "a=fmtp:96 x-google-start-bitrate=1500",
        "a=rid:q recv",
        "a=rid:f recv",
        "a=simulcast:recv q;~f",
        "m=audio 9 RTP 111",
    ]
