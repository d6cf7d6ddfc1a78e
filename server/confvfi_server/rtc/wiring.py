"""Joins a client's session to a stream."""

from collections.abc import Callable
from functools import cache, partial

from aiortc import RTCRtpReceiver, RTCRtpSender

from confvfi_server.common.frames import Codec
from confvfi_server.common.timers import now
from confvfi_server.rtc import bandwidth, hooks
from confvfi_server.rtc.answer import label_profile, tune_answer
from confvfi_server.rtc.offer import Offer
from confvfi_server.rtc.session import Session
from confvfi_server.stream.egress.channel import Channel, Variant
from confvfi_server.stream.egress.protection import Protection
from confvfi_server.stream.egress.reception import Reception
from confvfi_server.stream.egress.viewer import Viewer
from confvfi_server.stream.stream import Stream

hooks.accept_layer_names()
hooks.accept_full_intra_requests()


async def receive(session: Session, offer: Offer, open_stream: Callable[..., Stream]) -> str:
    """Feeds a new stream from a publisher, and returns the answer."""
    agreed = offer.formats[0]
    video = session.add_media("video", agreed.capability).receiver
    stream = open_stream(
        Codec(agreed.capability.name),
        has_audio=offer.audio is not None,
        ask_for_key=lambda: session.tasks.start(hooks.ask_for_key_frame(video)),
        disconnect=session.close,
    )
    for channel in stream.channels.values():
        channel.profile = agreed.profile
    feed(stream, video, session.add_media("audio", offer.audio).receiver if offer.audio else None)
    return tune_answer(label_profile(await session.answer(offer), agreed), offer.sdp)


async def send(session: Session, offer: Offer, stream: Stream, variant: Variant) -> str:
    """Adds a viewer to a stream, and returns the answer."""
    # The publisher's codec lets frames be forwarded, and most viewers share one encoder.
    channel = stream.channels[variant]
    agreed = offer.choose(stream.codec, channel.profile)
    viewer = channel.join(Codec(agreed.capability.name), session.close, agreed.profile)
    session.on_close(partial(channel.leave, viewer))
    video, audio = session.add_media(viewer.video, agreed.capability).sender, None
    if offer.audio and stream.has_audio:
        audio = session.add_media(viewer.audio, offer.audio).sender
    serve(channel, viewer, video, audio)
    return label_profile(await session.answer(offer), agreed, channel.profile)


def feed(stream: Stream, video: RTCRtpReceiver, audio: RTCRtpReceiver | None) -> None:
    packets_by_fate = cache(stream.metrics.packets.labels)

    def count(fate: str, packets: int) -> None:
        if fate == "requested":
            stream.metrics.nacks.labels("publisher").inc(packets)
        else:
            packets_by_fate(fate).inc(packets)
            stream.video.stats.picture_watch.note_packet(now())

    hooks.tap_video(video, bandwidth.count_in(stream.metrics, stream.add_video), count)
    if audio:
        hooks.tap_audio(audio, bandwidth.count_in(stream.metrics, stream.add_audio))
        hooks.on_sender_report(video, partial(stream.note_sender_report, "video"))
        hooks.on_sender_report(audio, partial(stream.note_sender_report, "audio"))


def serve(
    channel: Channel, viewer: Viewer, video: RTCRtpSender, audio: RTCRtpSender | None = None
) -> None:
    protection = Protection()

    def note_reception(reception: Reception) -> None:
        protection.note_reception(reception, now())
        viewer.note_reception(reception)

    frames = bandwidth.count_out(channel.metrics, viewer.video.take)
    hooks.send_from(video, frames, protection, viewer.bitrate.take_padding)
    hooks.on_key_frame_request(video, viewer.request_key_frame)
    requested = channel.metrics.nacks.labels("relay").inc
    hooks.on_reception_report(video, viewer.note_estimate, note_reception, requested)
    hooks.correct_sender_reports(video, viewer.video.elapsed)
    if audio:
        hooks.send_from(audio, bandwidth.count_out(channel.metrics, viewer.audio.take), protection)
        hooks.correct_sender_reports(audio, viewer.audio.elapsed)
