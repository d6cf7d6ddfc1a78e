"""The WHIP and WHEP sessions of one process, each known by a secret."""

import asyncio
import secrets
from http import HTTPStatus

from confvfi_server.common.errors import HttpError
from confvfi_server.rtc.session import Session
from confvfi_server.settings import Settings


def no_such_session() -> HttpError:
    return HttpError(HTTPStatus.NOT_FOUND, "There is no such session")


class Sessions:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sessions: dict[tuple[str, str], Session] = {}

    def __len__(self) -> int:
        return len(self._sessions)

    @property
    def half_open(self) -> int:
        return sum(session.half_open for session in self._sessions.values())

    def open(self, stream: str) -> tuple[str, Session]:
        key = stream, secrets.token_urlsafe(24)
        session = self._sessions[key] = Session(self._settings)
        session.finished.add_done_callback(lambda _: self._sessions.pop(key))
        return key[1], session

    def find(self, stream: str, session_id: str) -> Session:
        if session := self._sessions.get((stream, session_id)):
            return session
        raise no_such_session()

    async def close(self) -> None:
        await asyncio.gather(*[session.end() for session in self._sessions.values()])
