"""`confvfi token`: makes tokens for a relay."""

import re
import secrets
import time
from pathlib import Path
from typing import Annotated

import typer

from confvfi.errors import ConfvfiError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_Names = list[str] | None


def token(
    publish: Annotated[_Names, typer.Option(help="May publish and control this stream.")] = None,
    watch: Annotated[_Names, typer.Option(help="May watch this stream.")] = None,
    publish_room: Annotated[_Names, typer.Option(help="May publish in this room.")] = None,
    watch_room: Annotated[_Names, typer.Option(help="May watch this room's streams.")] = None,
    join: Annotated[_Names, typer.Option(help="May join this room's demo call.")] = None,
    metrics: Annotated[bool, typer.Option("--metrics", help="May read /metrics.")] = False,
    expires: Annotated[str, typer.Option(help="Its life, such as 90s, 15m, 12h or 30d.")] = "12h",
    config: Annotated[Path | None, typer.Option(help="The relay's TOML file.")] = None,
    url: Annotated[
        str | None, typer.Option(help="The relay's address, for the links that --join prints.")
    ] = None,
    new_admin: Annotated[
        bool, typer.Option("--new-admin", help="Print a random value for admin_token instead.")
    ] = False,
) -> None:
    """Print an expiring token, signed with the relay's admin_token. Options can be repeated."""
    if new_admin:
        typer.echo(secrets.token_hex(24))
        return

    from confvfi_server.common.errors import HttpError
    from confvfi_server.common.names import check_room, check_stream
    from confvfi_server.control import tokens
    from confvfi_server.settings import load_settings

    try:
        scopes = [
            *(tokens.publish(check_stream(name)) for name in publish or ()),
            *(tokens.watch(check_stream(name)) for name in watch or ()),
            *(tokens.publish(tokens.whole_room(check_room(room))) for room in publish_room or ()),
            *(tokens.watch(tokens.whole_room(check_room(room))) for room in watch_room or ()),
            *(tokens.join(check_room(room)) for room in join or ()),
            *[tokens.METRICS] * metrics,
        ]
    except HttpError as refusal:
        raise ConfvfiError(str(refusal)) from refusal
    if not scopes:
        raise ConfvfiError("say what the token is for, such as --publish STREAM or --join ROOM")
    if not (life := re.fullmatch(r"([1-9][0-9]{0,8})([smhd])", expires)):
        raise ConfvfiError("--expires takes a number and a unit, such as 90s, 15m, 12h or 30d")
    if url and not re.fullmatch(r"https?://[^/?#\s]+/?", url):
        raise ConfvfiError("--url takes an address such as https://calls.example:8443")
    settings = load_settings(config)
    expires_at = time.time() + int(life[1]) * _SECONDS[life[2]]
    if (signed := tokens.Tokens(settings.admin_token).mint(scopes, expires_at)) is None:
        raise ConfvfiError("no admin_token to sign with: set CONFVFI_ADMIN_TOKEN or give --config")
    typer.echo(signed)
    # A port that is not in the settings may have been given to `serve` as a flag.
    if not url and "port" in settings.model_fields_set and settings.port:
        url = settings.url(settings.port)
    label = "Invitation: " if url else "Invitation, after the relay's address (or give --url): "
    for room in join or ():
        link = (url or "").rstrip("/") + tokens.invitation_path(room, signed)
        typer.echo(label + link, err=True)
