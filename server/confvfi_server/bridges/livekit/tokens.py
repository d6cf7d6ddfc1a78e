"""LiveKit's access tokens, and the marks by which the client helper knows a copy."""

import secrets
import time
from typing import Any

import jwt

from confvfi_server.settings.bridges import LiveKitConfig

COPY_OF = "confvfi.copy_of"  # an attribute: the SID of the camera's track
DELAY = "confvfi.delay_ms"  # an attribute: how far the copy is behind the camera
LEAVING = "confvfi.leaving"  # an attribute: viewers should return to the camera
_LIFE_SECONDS = 600  # the server renews the token of a participant


def for_api(config: LiveKitConfig, **grants: object) -> str:
    return _sign(config, {"video": grants})


def for_listener(config: LiveKitConfig, room: str) -> str:
    grants = {"hidden": True, "canSubscribe": True, "canPublish": False}
    return _sign(config, _participant(room, grants))


def for_copy(config: LiveKitConfig, room: str, identity: str, track: str) -> str:
    grants = {"canSubscribe": False, "canPublish": True, "canUpdateOwnMetadata": True}
    # By the second attribute, LiveKit's components do not take it for the room's voice assistant.
    attributes = {COPY_OF: track, "lk.publish_on_behalf": identity}
    return _sign(config, _participant(room, grants) | {"attributes": attributes})


def _participant(room: str, grants: dict[str, bool]) -> dict[str, Any]:
    """An agent takes no seat and keeps no room open, and only a token can make one."""
    return {
        "sub": f"confvfi-{secrets.token_hex(8)}",  # joining under a person's identity evicts them
        "kind": "agent",
        "video": {"roomJoin": True, "room": room, "canPublishData": False, **grants},
    }


def _sign(config: LiveKitConfig, claims: dict[str, Any]) -> str:
    validity = {"iss": config.api_key, "exp": int(time.time()) + _LIFE_SECONDS}
    return jwt.encode(validity | claims, config.api_secret.get_secret_value())
