import re
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from confvfi.cli.main import app
from confvfi.errors import ConfvfiError
from confvfi_server.settings import Settings, load_settings


def test_a_flag_beats_a_variable_beats_the_file_beats_the_default(tmp_path, monkeypatch):
    config = tmp_path / "relay.toml"
    config.write_bytes("\ufeff# réglages\r\nfps = 24\r\nport = 1\r\nbudget_ms = 90\r\n".encode())
    monkeypatch.setenv("CONFVFI_PORT", "2")
    monkeypatch.setenv("CONFVFI_BUDGET_MS", "80")
    settings = load_settings(config, budget_ms=0, port=None)
    assert (settings.budget_ms, settings.port, settings.fps, settings.model) == (0, 2, 24, "auto")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("fsp = 30", "fsp is not a setting"),
        ("fps = 0", "fps: Input should be greater"),
        ("budget_ms = nan", "budget_ms"),
        ("fps: 30", "not valid TOML"),
        ('host = "0.0.0.0"', "not a loopback address"),
        ('host = ""', "host: String should have at least 1"),
        ('admin_token = "secret"', "admin_token: it must be 24 or more"),
        ('allowed_origins = ["*"]', "admin_token must be set"),
        ('allowed_origins = ["https://app.example/"]', "allowed_origins.0"),
        ('tls_cert = "absent.pem"', "tls_cert: Path does not point to a file"),
        ("media_ports = [5000, 4000]", "lowest port, then the highest"),
        ('ice_servers = [{url = "turn:a", credential = "secret"}]', "needs a username"),
        ("max_stream = 1", "did you mean max_streams"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(tmp_path, text, complaint):
    (tmp_path / "relay.toml").write_text(text)
    with pytest.raises(ConfvfiError, match=complaint) as error:
        load_settings(tmp_path / "relay.toml")
    assert "\n" not in str(error.value)
    assert "secret" not in str(error.value)


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(ConfvfiError, match="cannot read"):
        load_settings(tmp_path / "absent.toml")


@pytest.mark.parametrize(
    ("name", "complaint"), [("CONFVFI_FSP", "not a setting"), ("CONFVFI_MEDIA_ADDRESSES", "JSON")]
)
def test_a_bad_variable_is_an_error(monkeypatch, name, complaint):
    monkeypatch.setenv(name, "x")
    with pytest.raises(ConfvfiError, match=complaint):
        load_settings()


def test_the_variables_that_kubernetes_sets_for_a_service_are_not_settings(monkeypatch):
    links = {
        "CONFVFI_PORT": "tcp://10.0.0.1:80",
        "CONFVFI_PORT_80_TCP_ADDR": "10.0.0.1",
        "CONFVFI_SERVICE_HOST": "10.0.0.1",
        "CONFVFI_SERVICE_PORT_HTTP": "80",
        "CONFVFI_ROUTER_PORT": "tcp://10.0.0.2:80",
        "CONFVFI_ROUTER_PORT_80_TCP": "tcp://10.0.0.2:80",
    }
    for name, value in links.items():
        monkeypatch.setenv(name, value)
    assert load_settings() == Settings()


def test_the_settings_in_effect_are_printed_as_a_file_without_secrets(tmp_path, monkeypatch):
    (config := tmp_path / "relay.toml").write_text(
        '[[bridges]]\nkind = "janus"\nroom = 1\npin = "hush"\nurl = "http://a:hush@b/janus"'
    )
    monkeypatch.setenv("CONFVFI_ADMIN_TOKEN", "hush" * 6)
    options = ["serve", "--config", str(config), "--fps", "24", "--print-config"]
    printed = CliRunner().invoke(app, options).stdout
    values = tomllib.loads(printed)
    assert (values["fps"], values["budget_ms"], values["bridges"][0]["room"]) == (24, 150, 1)
    assert "hush" not in printed


def test_the_manuals_sample_file_equals_the_defaults():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    sample = re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]
    assert tomllib.loads(sample) == Settings().model_dump(mode="json", exclude_none=True)
    assert all(f"| `{key}`" in page for key in Settings.model_fields)
