"""The metrics, the dashboard and the alerts, against a real Prometheus."""

import asyncio
import json
import re
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from confvfi_server.control.tokens import METRICS
from tests.bridges.servers import free_port
from tests.server.conftest import ADMIN, Rig
from tests.server.programs import running
from tests.workers.helpers import soon, until

DOCKER = Path(__file__).parents[2] / "docker"
PROMETHEUS = DOCKER / "prometheus"
GRAFANAS_VARIABLES = {"$__rate_interval": "1m", "$__range": "1m", "$instance": ".*"}

pytestmark = pytest.mark.needs("prometheus", "promtool")


def promtool(*arguments, **options):
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def panel_queries():
    dashboard = (DOCKER / "grafana/dashboards/confvfi.json").read_text()
    for name, value in GRAFANAS_VARIABLES.items():
        dashboard = dashboard.replace(name, value)
    panels = json.loads(dashboard)["panels"]
    return [target["expr"] for panel in panels for target in panel.get("targets", ())]


@pytest.fixture
async def call():
    """A 5 fps call that is being filled, and a bridge that waits for its source."""
    rig = Rig(admin_token=ADMIN, budget_ms=400)
    rig.address = await rig.listen()
    await rig.relay.pool.start()
    await rig.publish(fps=5)
    await rig.watch()
    bridge = {"kind": "whep-whip", "source_token": ADMIN, "sink_token": ADMIN}
    bridge |= {"source": f"http://{rig.address}/whep/b", "sink": f"http://{rig.address}/whip/c"}
    assert (await rig.http.post("/api/v1/bridges", json=bridge)).status_code == 201
    await until(lambda: rig.metric("frames_out_total", method="interpolated"))
    yield rig
    await rig.close()


async def has_data(http, query):
    try:
        response = await http.get("/api/v1/query", params={"query": query})
    except httpx.ConnectError:
        return False
    assert response.status_code in (200, 503), response.text
    series = response.json()["data"]["result"] if response.is_success else []
    return bool(series) and all(one["value"][1] != "NaN" for one in series)


async def test_every_panel_has_data_from_a_live_call(call, tmp_path):
    exposed = (await call.http.get("/metrics")).text
    promtool("check", "metrics", input=exposed)
    documented = (DOCKER.parent / "docs/operations.md").read_text()
    for name in re.findall(r"# TYPE confvfi_(?!bridge)(\w+)", exposed):
        assert f"`{name}" in documented
    for name in re.findall(r"confvfi_\w+", (PROMETHEUS / "alerts.yml").read_text()):
        assert f"\n{name}" in exposed

    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    config["global"]["scrape_interval"] = "1s"
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [call.address]}]
    config["scrape_configs"][0]["authorization"]["credentials_file"] = "token"
    (tmp_path / "token").write_text(call.token(METRICS))
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = ["prometheus", "--config.file=prometheus.yml", f"--web.listen-address={address}"]
    async with (
        running([*command, "--storage.tsdb.path=data"], tmp_path),
        httpx.AsyncClient(base_url=f"http://{address}", trust_env=False, timeout=60) as http,
    ):
        give_up = soon(60)
        for query in panel_queries():
            while not await has_data(http, query):
                assert soon(0) < give_up, query
                await asyncio.sleep(0.25)


def test_every_alert_has_a_case_that_passes():
    promtool("test", "rules", "alerts_test.yml", cwd=PROMETHEUS)
    alerts = re.findall(r"alert: (\w+)", (PROMETHEUS / "alerts.yml").read_text())
    assert alerts == re.findall(r"alertname: (\w+)", (PROMETHEUS / "alerts_test.yml").read_text())
