"""Making, listing and deleting bridges."""

from http import HTTPStatus

from fastapi import APIRouter, Response

from confvfi_server.api.auth import ADMIN_ONLY
from confvfi_server.bridges.manager import Bridges
from confvfi_server.bridges.status import BridgeStatus
from confvfi_server.settings.bridges import BridgeConfig


def bridge_routes(bridges: Bridges) -> APIRouter:
    router = APIRouter(prefix="/api/v1/bridges", tags=["bridges"], dependencies=[ADMIN_ONLY])

    @router.post("", status_code=HTTPStatus.CREATED)
    async def make_bridge(config: BridgeConfig, response: Response) -> BridgeStatus:
        """It connects in the background: read its `state` and `last_error` afterwards."""
        bridge = await bridges.add(config)
        response.headers["Location"] = f"{router.prefix}/{bridge.name}"
        return bridge.status()

    @router.get("")
    async def list_bridges() -> list[BridgeStatus]:
        return [bridge.status() for bridge in bridges.by_name.values()]

    @router.get("/{name}")
    async def inspect_bridge(name: str) -> BridgeStatus:
        return bridges.find(name).status()

    @router.delete("/{name}", status_code=HTTPStatus.NO_CONTENT)
    async def delete_bridge(name: str) -> None:
        """Returns once its copies are withdrawn."""
        await bridges.remove(name)

    return router
