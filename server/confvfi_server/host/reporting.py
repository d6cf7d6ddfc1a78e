"""What a media host tells the front's journal about its streams and sessions."""

from collections.abc import Callable
from functools import partial

from confvfi_server.common.records import Problem, ProblemCause, Role, StreamSummary
from confvfi_server.host.entry import Entry
from confvfi_server.rtc.session import Session
from confvfi_server.stream.picture_watch import TIMEOUT_SECONDS

_NO_PICTURE = (
    f"Video has arrived for {TIMEOUT_SECONDS} s, but no picture could be decoded. Most likely the "
    "sender answers no key frame request, encrypts its frames, or sends another format than agreed"
)


class Reporter:
    def __init__(self, record: Callable[[StreamSummary | Problem], None]) -> None:
        self._record = record

    def stream_opened(self, entry: Entry) -> None:
        report = partial(self._report, entry, "publisher", ProblemCause.NO_PICTURE, _NO_PICTURE)
        entry.stream.video.stats.picture_watch.on_failure = report

    def session_opened(self, entry: Entry, session: Session, role: Role) -> None:
        def closed() -> None:
            if failure := session.handshake.failure():
                self._report(entry, role, *failure)

        session.on_close(closed)

    def stream_ended(self, entry: Entry) -> None:
        self._record(entry.summarise())

    def _report(self, entry: Entry, role: Role, cause: ProblemCause, message: str) -> None:
        self._record(Problem(cause, message, entry.name, entry.display_name, role))
