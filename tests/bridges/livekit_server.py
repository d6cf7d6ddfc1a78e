"""A real livekit-server on loopback, and tokens for its people."""

import json
import shutil
import socket
import time

import httpx
import jwt
import pytest

from tests.bridges import manual
from tests.bridges.servers import Server, free_port

# No registry packages the server, so unlike `needs`, this skips in CI too.
needs_livekit = pytest.mark.skipif(
    not shutil.which("livekit-server"), reason="livekit-server is not on PATH"
)


class LiveKit(Server):
    def __init__(self, folder):
        self.folder, self.ports = folder, [free_port()]
        self.bridge = manual.bridge("livekit", {7880: self.ports[0]})
        self.url = self.bridge["url"]
        # Unless it is given a STUN server, it hands its clients public ones. Ours never answers.
        self._stun = socket.socket(type=socket.SOCK_DGRAM)
        self._stun.bind(("127.0.0.1", 0))
        self.stun = f"127.0.0.1:{self._stun.getsockname()[1]}"
        config = {
            "port": self.ports[0],
            "bind_addresses": ["127.0.0.1"],
            "keys": {self.bridge["api_key"]: self.bridge["api_secret"]},
            "logging": {"level": "error"},
            "rtc": {
                "udp_port": free_port(socket.SOCK_DGRAM),
                "tcp_port": 0,
                "node_ip": "127.0.0.1",
                "use_external_ip": False,
                "enable_loopback_candidate": True,
                "ips": {"includes": ["127.0.0.1/32"]},
                "stun_servers": [self.stun],
            },
        }
        (folder / "livekit.yaml").write_text(json.dumps(config))
        self.command = ["livekit-server", "--dev", "--config", "livekit.yaml"]

    def close(self):
        self.kill()
        self._stun.close()

    def token(self, identity, room="standup", claims=None, **grants):
        video = {"roomJoin": True, "room": room} | grants
        life = {"iss": self.bridge["api_key"], "exp": int(time.time()) + 600}
        person = {"sub": identity, "name": identity.title(), "video": video}
        return jwt.encode(life | person | (claims or {}), self.bridge["api_secret"])

    async def call(self, method, **body):
        grants = dict.fromkeys(("roomAdmin", "roomCreate", "roomList"), True)
        token = self.token("admin", body.get("room", ""), **grants)
        url = f"http://127.0.0.1:{self.ports[0]}/twirp/livekit.RoomService/{method}"
        async with httpx.AsyncClient(trust_env=False) as http:
            reply = await http.post(url, json=body, headers={"Authorization": f"Bearer {token}"})
        return reply.raise_for_status().json()
