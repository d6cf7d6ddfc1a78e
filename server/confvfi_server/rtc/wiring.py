"""Joins a client's session to a stream."""

from collections.abc import Callable
from functools import partial

from confvfi_server.rtc import hooks
from confvfi_server.rtc.offer import Offer
from confvfi_server.rtc.session import Session
from confvfi_server.stream import Stream, Variant


async def receive(session: Session, offer: Offer, open_stream: Callable[..., Stream]) -> str:
    """Feeds a new stream from a publisher, and returns the answer."""
    codec = next(iter(offer.video))
    video = session.add_media("video", offer.video[codec]).receiver
    stream = open_stream(
        codec,
        has_sound=offer.audio is not None,
        ask_for_key=lambda: session.run_soon(hooks.ask_for_key_frame(video)),
        disconnect=session.close,
    )
    hooks.tap_video(video, stream.add_video)
    if offer.audio:
        hooks.tap_audio(session.add_media("audio", offer.audio).receiver, stream.add_audio)
    return await session.answer(offer)


async def send(session: Session, offer: Offer, stream: Stream, variant: Variant) -> str:
    """Adds a viewer to a stream, and returns the answer."""
    # The publisher's codec lets frames be forwarded, and most viewers share one encoder.
    codec = stream.codec if stream.codec in offer.video else next(iter(offer.video))
    channel = stream.channels[variant]
    viewer = channel.join(codec, session.close)
    session.on_close(partial(channel.leave, viewer))
    sender = session.add_media(viewer.video, offer.video[codec]).sender
    hooks.on_key_frame_request(sender, partial(channel.request_key_frame, codec))
    if offer.audio and stream.has_sound:
        session.add_media(viewer.audio, offer.audio)
    return await session.answer(offer)
