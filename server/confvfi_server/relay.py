"""The streams and sessions of one server: who may publish or watch what."""

import asyncio
import secrets
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

from confvfi.workers.pool import WorkerPool
from confvfi_server.metrics import Metrics
from confvfi_server.refusal import Refusal
from confvfi_server.rtc import hooks
from confvfi_server.rtc.offer import read_offer
from confvfi_server.rtc.session import Session
from confvfi_server.settings import Settings
from confvfi_server.stream import Stream, Variant


@dataclass(frozen=True)
class Answer:
    sdp: str
    session_id: str


class Relay:
    def __init__(self, settings: Settings, pool: WorkerPool, metrics: Metrics) -> None:
        self.pool = pool
        self.metrics = metrics
        self._settings = settings
        self._streams: dict[str, Stream] = {}
        self._sessions: dict[str, Session] = {}
        metrics.streams.set_function(lambda: len(self._streams))

    async def publish(self, name: str, body: bytes) -> Answer:
        offer = read_offer(body, "sendonly")
        if name in self._streams:
            raise Refusal(HTTPStatus.CONFLICT, f"Someone is already publishing {name}")
        if len(self._streams) >= self._settings.max_streams:
            raise _full(f"The relay is at its limit of {self._settings.max_streams} streams")
        session_id, session = self._open_session()
        codec = next(iter(offer.video))
        video = session.add_media("video", offer.video[codec]).receiver
        stream = self._streams[name] = Stream(
            codec,
            self._settings,
            self.pool.open_stream(),
            self.metrics,
            has_sound=offer.audio is not None,
            ask_for_key=lambda: session.run_soon(hooks.ask_for_key_frame(video)),
            disconnect=session.close,
        )
        session.on_close(lambda: self._streams.pop(name).close())
        hooks.tap_video(video, stream.add_video)
        if offer.audio:
            hooks.tap_audio(session.add_media("audio", offer.audio).receiver, stream.add_audio)
        return Answer(await session.answer(offer), session_id)

    async def watch(self, name: str, variant: Variant, body: bytes) -> Answer:
        offer = read_offer(body, "recvonly")
        stream = self._streams.get(name)
        if stream is None:
            raise Refusal(HTTPStatus.CONFLICT, f"Nobody is publishing {name}", retry_after=1)
        if stream.viewer_count >= self._settings.max_viewers:
            raise _full(f"{name} is at its limit of {self._settings.max_viewers} viewers")
        session_id, session = self._open_session()
        # The publisher's codec lets frames be forwarded, and most viewers share one encoder.
        codec = stream.codec if stream.codec in offer.video else next(iter(offer.video))
        channel = stream.channels[variant]
        viewer = channel.join(codec, session.close)
        session.on_close(partial(channel.leave, viewer))
        sender = session.add_media(viewer.video, offer.video[codec]).sender
        hooks.on_key_frame_request(sender, partial(channel.request_key_frame, codec))
        if offer.audio and stream.has_sound:
            session.add_media(viewer.audio, offer.audio)
        return Answer(await session.answer(offer), session_id)

    async def end(self, session_id: str) -> None:
        session = self._sessions.get(session_id)
        if session is None:
            raise Refusal(HTTPStatus.NOT_FOUND, "There is no such session")
        session.close()
        await asyncio.wait([session.finished])

    async def close(self) -> None:
        await asyncio.gather(*map(self.end, list(self._sessions)), return_exceptions=True)

    def _open_session(self) -> tuple[str, Session]:
        session_id = secrets.token_urlsafe(24)
        session = self._sessions[session_id] = Session(self._settings)
        session.finished.add_done_callback(lambda _: self._sessions.pop(session_id))
        return session_id, session


def _full(reason: str) -> Refusal:
    return Refusal(HTTPStatus.TOO_MANY_REQUESTS, reason, retry_after=5)
