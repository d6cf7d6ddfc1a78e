import re
import tomllib
from pathlib import Path

import pytest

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
        ('host = ""', "not a loopback address"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(tmp_path, text, complaint):
    (tmp_path / "relay.toml").write_text(text)
    with pytest.raises(ConfvfiError, match=complaint) as error:
        load_settings(tmp_path / "relay.toml")
    assert "\n" not in str(error.value)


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


def test_the_manuals_sample_file_equals_the_defaults():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    sample = re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]
    assert tomllib.loads(sample) == Settings().model_dump()
