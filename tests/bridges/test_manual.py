"""The snippets of docs/sidecars that no bridge's own tests run."""

import asyncio
import json
import subprocess

import pytest

from confvfi_server.settings import load_settings
from tests.bridges import manual
from tests.bridges.servers import free_port
from tests.server.conftest import Rig


@pytest.mark.needs("curl")
async def test_curl_makes_a_bridge_and_reads_its_report():
    rig = Rig()
    ports = {8080: (await rig.listen()).partition(":")[2], 8188: free_port()}
    replies = []
    for command in manual.examples("README", "sh", ports):
        output = await asyncio.to_thread(subprocess.check_output, command, shell=True)
        replies.append(json.loads(output))
    await rig.close()
    assert [reply["config"]["mode"] for reply in replies] == ["measure_only"] * 2


@pytest.mark.needs("docker-compose")
@pytest.mark.parametrize("page", ["janus", "mediamtx"])
def test_a_compose_file_gives_the_relay_its_config(page, tmp_path):
    (tmp_path / "compose.yaml").write_text(manual.examples(page, "yaml")[-1])
    (tmp_path / "confvfi.toml").write_text(manual.example(page, "toml"))
    project = subprocess.check_output(
        ["docker-compose", "config", "--format", "json"], cwd=tmp_path
    )
    relay = json.loads(project)["services"]["confvfi"]
    [volume] = relay["volumes"]
    assert relay["command"][-2:] == ["--config", volume["target"]]
    assert load_settings(tmp_path / volume["source"]).bridges[0].kind == page
