"""The WebRTC side of the people who use an SFU."""

from aiortc import AudioStreamTrack

from confvfi_server.rtc import hooks
from tests.bridges.motion import Pan
from tests.server.clients import Client


class Publisher(Client):
    """Its sound is real Opus, because MediaMTX reads each packet's duration."""

    def __init__(self, http, codec="VP8", sound=False, zoom=1, track=None):
        super().__init__(http)
        if codec:
            self.add(track or Pan(zoom), "sendonly", codec)
        if sound:
            self.add(AudioStreamTrack(), "sendonly", "opus")


class Viewer(Client):
    def tap(self):
        self.frames, self.sound = [], []
        for media in self.peer.getTransceivers():
            if media.kind == "video":
                hooks.tap_video(media.receiver, self.frames.append)
            else:
                hooks.tap_audio(media.receiver, self.sound.append)
