"""What a media host tells the front's journal about its streams and sessions."""

import time
from collections.abc import Callable
from functools import partial
from typing import Protocol

from confvfi_server.common.records import Cause, Problem, Role, Summary
from confvfi_server.rtc.session import Session
from confvfi_server.stream.base import BaseStream
from confvfi_server.stream.picture_watch import TIMEOUT_SECONDS

_NO_PICTURE = (
    f"Video has arrived for {TIMEOUT_SECONDS} s, but no picture could be decoded. Most likely the "
    "sender answers no key frame request, encrypts its frames, or sends another format than agreed"
)


class Subject(Protocol):
    """An open stream, with its names."""

    name: str
    display_name: str | None
    source: str
    started_at: float
    stream: BaseStream


class Reporter:
    def __init__(self, record: Callable[[Summary | Problem], None]) -> None:
        self._record = record

    def stream_opened(self, subject: Subject) -> None:
        report = partial(self._report, subject, "publisher", Cause.NO_PICTURE, _NO_PICTURE)
        subject.stream.video.stats.picture_watch.on_failure = report

    def session_opened(self, subject: Subject, session: Session, role: Role) -> None:
        def closed() -> None:
            if failure := session.handshake.failure():
                self._report(subject, role, *failure)

        session.on_close(closed)

    def stream_ended(self, subject: Subject) -> None:
        summary = Summary(
            **vars(subject.stream.video.stats.totals(subject.stream.codec)),
            name=subject.name,
            display_name=subject.display_name,
            source=subject.source,
            started_at=subject.started_at,
            ended_at=time.time(),
        )
        self._record(summary)

    def _report(self, subject: Subject, role: Role, cause: Cause, message: str) -> None:
        self._record(Problem(cause, message, subject.name, subject.display_name, role))
