"""`confvfi serve`: the live relay."""

from pathlib import Path
from typing import Annotated

import typer


def serve(
    fps: Annotated[float | None, typer.Option(help="Output rate.", show_default="30")] = None,
    model: Annotated[
        str | None, typer.Option(help="A model's name or a checkpoint.", show_default="auto")
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="cpu, cuda or cuda:N.", show_default="auto")
    ] = None,
    budget_ms: Annotated[
        float | None, typer.Option(help="The most delay to add.", show_default="150")
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(help="Off loopback, set admin_token too.", show_default="127.0.0.1"),
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="0 picks a free one.", show_default="8080")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    print_config: Annotated[
        bool,
        typer.Option(
            "--print-config", help="Print the settings in effect, secrets hidden, and exit."
        ),
    ] = False,
) -> None:
    """Run the relay: choppy video in by WHIP, smooth video out by WHEP, and a demo page."""
    import asyncio

    from confvfi_server.settings import load_settings

    settings = load_settings(
        config, fps=fps, model=model, device=device, budget_ms=budget_ms, host=host, port=port
    )
    if print_config:
        import tomli_w

        typer.echo(tomli_w.dumps(settings.model_dump(mode="json", exclude_none=True)), nl=False)
        return

    from confvfi_server.launch import launch  # slow, so a bad setting is reported first

    asyncio.run(launch(settings, typer.echo))
