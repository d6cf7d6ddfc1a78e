"""A stream's way back to its publisher."""

from collections.abc import Callable

from confvfi_server.common.frames import KEY_FRAME_INTERVAL, Codec
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.timers import Throttle


class Upstream:
    """What every part of a stream may ask of the publisher: a key frame, or to hang up."""

    def __init__(
        self,
        codec: Codec,
        metrics: Metrics,
        ask_for_key: Callable[[], None],
        disconnect: Callable[[], None],
    ) -> None:
        self.codec = codec
        self.metrics = metrics
        self.disconnect = disconnect
        self._ask_for_key = ask_for_key
        self._key_requests = Throttle(self._send_key_request, KEY_FRAME_INTERVAL)

    def request_key_frame(self) -> None:
        self._key_requests.call()

    def close(self) -> None:
        self._key_requests.close()

    def _send_key_request(self) -> None:
        self.metrics.key_frame_requests.labels("publisher").inc()
        self._ask_for_key()
