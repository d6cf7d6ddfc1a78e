from typer.testing import CliRunner

from confvfi.cli.main import app


def invoke(*arguments):
    return CliRunner().invoke(
        app, [*map(str, arguments), "--device", "cpu"], catch_exceptions=False
    )
