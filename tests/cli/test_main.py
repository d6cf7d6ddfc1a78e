import re

from typer.testing import CliRunner

from confvfi.cli.main import app


def test_the_version_needs_no_command():
    result = CliRunner().invoke(app, ["--version"])
    assert result.exit_code == 0
    assert re.fullmatch(r"confvfi \d+\.\d+\S*\n", result.output)
