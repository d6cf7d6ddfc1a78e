"""Real SFUs, started by the tests on ports of their own."""

import json
import socket
import subprocess
from pathlib import Path

from tests.bridges.manual import example
from tests.workers.helpers import until


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    async def start(self):
        self._launch()
        await until(self._listening)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _launch(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)

    def _listening(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        for port in self.ports:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)):
                    return False
        return True


class MediaMtx(Server):
    def __init__(self, folder):
        self.folder, self.ports = folder, [free_port(), free_port()]
        self.api, self.webrtc = (f"http://127.0.0.1:{port}" for port in self.ports)
        self.for_manual = {9997: self.ports[0], 8889: self.ports[1]}
        config = dict.fromkeys(("rtmp", "hls", "srt", "webrtcIPsFromInterfaces"), False)
        self.rtsp = f"127.0.0.1:{free_port()}"
        config |= {
            "apiAddress": f"127.0.0.1:{self.ports[0]}",
            "rtspAddress": self.rtsp,
            "rtspTransports": ["tcp"],  # the others use multicast
            "webrtcAddress": f"127.0.0.1:{self.ports[1]}",
            "webrtcLocalUDPAddress": f"127.0.0.1:{free_port(socket.SOCK_DGRAM)}",
            "webrtcAdditionalHosts": ["127.0.0.1"],
            "webrtcICEServers2": [],
            "webrtcTrackGatherTimeout": "10s",  # for a loaded machine
        }
        lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in config.items())
        (folder / "mediamtx.yml").write_text(lines + example("mediamtx", "yaml"))
        self.command = ["mediamtx", "mediamtx.yml"]


class Janus(Server):
    SECRET, PIN = "change-me", "2468"

    def __init__(self, folder, rooms, general=""):
        """It has a network namespace to itself, and so the manual's own ports."""
        self.folder, self.ports = folder, [8088, 8188]
        self.url = "http://127.0.0.1:8088/janus"
        for name in ("plugins/videoroom", "transports/http", "transports/websockets"):
            kind, _, name = name.partition("/")
            library = next(Path("/usr/lib").glob(f"*/janus/{kind}/libjanus_{name}.so"))
            (folder / kind).mkdir(exist_ok=True)
            (folder / kind / library.name).symlink_to(library)
        folders = "".join(f'{k}_folder="{folder / k}"\n' for k in ("plugins", "transports"))
        files = {
            "janus": f'general: {{\n{folders}api_secret="{self.SECRET}"\n{general}\n}}\n'
            "nat: { ignore_mdns=true }",
            "janus.transport.http": 'general: { base_path="/janus"; http=true; port=8088 }',
            "janus.transport.websockets": "general: { ws=true; ws_port=8188 }",
            "janus.plugin.videoroom": example("janus", "")
            + "\n".join(
                f'room-{room}: {{ pin="{self.PIN}"; {options} }}' for room, options in rooms.items()
            ),
        }
        for name, text in files.items():
            (folder / f"{name}.jcfg").write_text(text + "\n")
        self.command = ["janus", "-F", folder, "-C", folder / "janus.jcfg", "-o"]
