"""As much of the compose files and manifests as can be checked without an engine or a cluster."""

import asyncio
import json
import os
import re
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from confvfi_server.settings import load_settings
from tests.bridges.servers import free_port
from tests.server.clients import SDP, Publisher, Viewer
from tests.server.conftest import ADMIN, Rig, bearer
from tests.server.programs import running
from tests.workers.helpers import until

DOCKER = Path(__file__).parents[2] / "docker"


def settings_in_the_image(monkeypatch, variables, config=None):
    built_in = re.findall(r"(CONFVFI_\w+)=(\S+)", (DOCKER / "Dockerfile").read_text())
    for name, value in (dict(built_in) | variables).items():
        monkeypatch.setenv(name, value)
    return load_settings(config)


@pytest.mark.needs("docker-compose")
@pytest.mark.parametrize("more", [[], ["-f", "compose.cuda.yaml"]])
def test_compose_needs_its_secrets_and_publishes_only_media_beyond_loopback(monkeypatch, more):
    command = ["docker-compose", "-f", "compose.yaml", *more, "config", "--format", "json"]
    assert subprocess.run(command, cwd=DOCKER, capture_output=True).returncode
    secrets = {"CONFVFI_ADMIN_TOKEN": ADMIN, "GRAFANA_PASSWORD": "x"}
    assert subprocess.run(command, cwd=DOCKER, env=os.environ | secrets).returncode
    secrets["PUBLIC_IP"] = "192.0.2.1"
    project = json.loads(subprocess.check_output(command, cwd=DOCKER, env=os.environ | secrets))
    relay = project["services"]["relay"]
    settings = settings_in_the_image(monkeypatch, relay["environment"])
    low, high = settings.media_ports
    assert [port["target"] for port in relay["ports"]] == [settings.port, *range(low, high + 1)]
    ports = [port for service in project["services"].values() for port in service.get("ports", ())]
    published = {(port["protocol"], port["host_ip"]) for port in ports}
    assert published == {("tcp", "127.0.0.1"), ("udp", "192.0.2.1")}
    assert str(settings.public_ip) == "192.0.2.1"
    assert project["configs"]["metrics_token"]["content"] == ADMIN


def test_the_cuda_image_has_the_paths_where_gke_mounts_the_driver():
    stage = (DOCKER / "Dockerfile").read_text().split("AS cuda")[1].split("FROM")[0]
    paths = dict(re.findall(r"(\w*PATH)=(\S+)", stage))
    assert "/usr/local/nvidia/bin" in paths["PATH"].split(":")
    assert "/usr/local/nvidia/lib64" in paths["LD_LIBRARY_PATH"].split(":")


def built(overlay):
    """The relay's Deployment spec, and its container."""
    folder = DOCKER / "kubernetes" / overlay
    objects = yaml.safe_load_all(subprocess.check_output(["kubectl", "kustomize", folder]))
    named = {(each["kind"], each["metadata"]["name"]): each for each in objects}
    deployment = named["Deployment", "confvfi"]["spec"]
    containers = deployment["template"]["spec"]["containers"]
    [relay] = [container for container in containers if container["name"] == "relay"]
    return deployment, relay


@pytest.mark.needs("kubectl")
@pytest.mark.parametrize("overlay", ["pool", "pool-cuda", "sidecar"])
def test_an_overlay_builds_and_gives_the_relay_valid_settings(monkeypatch, overlay):
    folder = DOCKER / "kubernetes" / overlay
    deployment, relay = built(overlay)
    pod = deployment["template"]["spec"]
    names = [variable["name"] for variable in relay["env"]]
    assert names.index("NODE_IP") < names.index("CONFVFI_MEDIA_ADDRESSES")  # or it is not expanded
    variables = {
        variable["name"]: variable.get("value", ADMIN).replace("$(NODE_IP)", "192.0.2.1")
        for variable in relay["env"]
    }
    settings = settings_in_the_image(monkeypatch, variables, next(folder.glob("relay.toml"), None))
    assert settings.drain_s < pod["terminationGracePeriodSeconds"]
    assert settings.port == relay["ports"][0]["containerPort"]
    assert len(settings.bridges) == (overlay == "sidecar")
    no_spare_node = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    assert deployment["strategy"] == ({"type": "Recreate"} if settings.bridges else no_spare_node)
    assert deployment["progressDeadlineSeconds"] > pod["terminationGracePeriodSeconds"]


async def configure_router(rigs, folder):
    """Writes the shipped configuration with these replicas, and gives the router's address."""
    address = f"127.0.0.1:{free_port()}"
    servers = "".join([f"server {n} {await rig.listen()}\n" for n, rig in enumerate(rigs)])
    config = (DOCKER / "kubernetes/pool/haproxy.cfg").read_text().partition("server-template")[0]
    config = config.replace(":8000", address).replace("inter 1s", "inter 100ms")
    config = config.replace("maxconn 10000", "maxconn 100")
    (folder / "haproxy.cfg").write_text(config + servers)
    return address


@pytest.mark.needs("haproxy", "kubectl")
async def test_clients_behind_an_ingress_and_the_router_have_a_rate_each(tmp_path, monkeypatch):
    variables = {each["name"]: each.get("value") for each in built("pool")[1]["env"]}
    monkeypatch.setenv("FORWARDED_ALLOW_IPS", variables["FORWARDED_ALLOW_IPS"])
    rig = Rig(admin_token=ADMIN, max_requests_per_s=1)
    await rig.relay.pool.start()
    address = await configure_router([rig], tmp_path)

    async def status(chain):
        headers = {"X-Forwarded-For": f"{chain}, 10.4.0.7"}  # as a balancer and an ingress leave it
        return (await http.get("/api/v1/streams", headers=headers)).status_code

    try:
        async with (
            running(["haproxy", "-f", "haproxy.cfg"], tmp_path),
            httpx.AsyncClient(
                base_url=f"http://{address}",
                headers=bearer(ADMIN),
                transport=httpx.AsyncHTTPTransport(retries=8),  # until the router listens
            ) as http,
        ):
            forging = [await status(f"198.51.100.{n}, 203.0.113.1") for n in range(20)]
            assert set(forging) == {200, 429}
            assert await status("203.0.113.2") == 200
    finally:
        await rig.close()


@pytest.fixture
async def replicas():
    rigs = [Rig(admin_token=ADMIN, peer_timeout_s=120) for _ in range(2)]
    await asyncio.gather(*(rig.relay.pool.start() for rig in rigs))
    yield rigs
    await asyncio.gather(*(rig.close() for rig in rigs))


@pytest.mark.needs("haproxy")
async def test_the_router_keeps_a_room_on_its_replica_through_scaling_and_draining(
    replicas, tmp_path
):
    old, new = replicas
    address = await configure_router(replicas, tmp_path)
    offer, request = await old.client(Publisher).offer(), await old.client(Viewer).offer()
    rooms = [f"room{number}" for number in range(8)]

    async def post(path, sdp):
        response = await http.post(path, content=sdp, headers=SDP)
        assert response.status_code == 201, (path, response.text)

    new.relay.registry.draining = True  # as unready as one that has yet to start
    async with (
        running(["haproxy", "-f", "haproxy.cfg"], tmp_path) as router,
        httpx.AsyncClient(
            base_url=f"http://{address}", headers=bearer(ADMIN), trust_env=False, timeout=60
        ) as http,
    ):
        await until(lambda: "relays/1 is DOWN" in router.log.read_text())
        for room in rooms:
            await post(f"/whip/{room}~a", offer)
        new.relay.registry.draining = False
        await until(lambda: "relays/1 is UP" in router.log.read_text())
        for room in rooms:
            await post(f"/whip/{room}%7Eb", offer)
            await post(f"/whip/new-{room}", offer)
            assert len((await http.get("/api/v1/streams", params={"room": room})).json()) == 2
        assert new.relay.streams
        assert all(name.startswith("new-") for name in new.relay.streams)

        await old.relay.drain()
        await until(lambda: "relays/0 is DOWN" in router.log.read_text())
        for room in rooms:
            await post(f"/whep/{room}~a", request)
            await post(f"/whip/later-{room}", offer)
            assert (await http.get(f"/api/v1/streams/{room}~b")).status_code == 200

        old.server.should_exit = True
        await old.serving
        await post(f"/whip/{rooms[0]}~a", offer)
