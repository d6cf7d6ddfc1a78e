"""Who may do what once there is an admin token, and what holds without one."""

import asyncio
import logging
import re

import jwt
import pytest
from typer.testing import CliRunner

from confvfi.cli.main import app
from confvfi.errors import ConfvfiError
from confvfi_server.api.rate import ADDRESSES_REMEMBERED, RateLimit
from confvfi_server.control.tokens import METRICS, join, publish, watch, whole_room
from confvfi_server.settings.logs import Formatter
from tests.server.clients import SDP, Publisher, Viewer
from tests.server.conftest import ADMIN, configured

with_tokens = configured(admin_token=ADMIN)
SITE = "https://app.example"


@with_tokens
async def test_only_health_checks_options_and_pages_work_without_a_token(rig):
    nobody, public = rig.holding(None), set()
    for path, methods in (await rig.http.get("/openapi.json")).json()["paths"].items():
        for method in methods:
            response = await nobody.request(method, re.sub(r"{\w+}", "a", path))
            if response.status_code != 401:
                public.add(method if method == "options" else path)
    assert public == {"options", "/healthz", "/readyz"}
    for path in ("/openapi.json", "/whip/a", "/whep/a"):
        assert (await nobody.get(path)).headers["WWW-Authenticate"] == "Bearer"
    for path in ("/", "/docs", "/static/icon.svg"):
        assert (await nobody.get(path, headers={"Host": "relay.example"})).status_code == 200


@with_tokens
@pytest.mark.parametrize(
    ("scope", "allowed"),
    [
        (publish("r~a"), {"publish", "inspect", "change"}),
        (watch("r~a"), {"watch", "inspect"}),
        (publish(whole_room("r")), {"publish", "inspect"}),
        (watch(whole_room("r")), {"watch", "inspect"}),
        (METRICS, {"metrics"}),
        (join("r"), set()),
        (publish("r"), set()),
        (watch("r~ab"), set()),
        (watch(whole_room("r2")), set()),
    ],
)
async def test_a_token_does_what_its_scope_says_and_no_more(rig, scope, allowed):
    await rig.publish("r~a")
    http = rig.holding(rig.token(scope))
    responses = {
        "publish": await http.post("/whip/r~a", headers=SDP),
        "watch": await http.post("/whep/r~a", headers=SDP),
        "inspect": await http.get("/api/v1/streams/r~a"),
        "change": await http.patch("/api/v1/streams/r~a", json={"fps": 24}),
        "workers": await http.get("/api/v1/workers"),
        "metrics": await http.get("/metrics"),
    }
    assert {name for name, reply in responses.items() if reply.status_code != 403} == allowed
    assert len((await http.get("/api/v1/streams")).json()) == ("inspect" in allowed)
    ended = await http.delete("/api/v1/streams/r~a")
    assert ended.status_code == (204 if "change" in allowed else 403)


@with_tokens
async def test_an_expired_altered_unsigned_or_foreign_token_is_refused(rig):
    claims = {"scope": METRICS, "exp": 2**40}
    header, _, signature = rig.token(watch("a")).split(".")
    tokens = {
        rig.token(METRICS, life=-1): "expired",
        f"{header}.{rig.token(METRICS).split('.')[1]}.{signature}": "not valid",
        jwt.encode(claims, None, "none"): "not valid",
        jwt.encode(claims, "another relay's key" * 2): "not valid",
        ADMIN[:-1]: "not valid",
    }
    for token, reason in tokens.items():
        response = await rig.holding(token).get("/metrics")
        assert (response.status_code, reason in response.text) == (401, True)


@with_tokens
async def test_the_commands_tokens_carry_a_call(rig, monkeypatch):
    def make(*options, env=ADMIN):
        variables = {"CONFVFI_ADMIN_TOKEN": env}
        return CliRunner().invoke(app, ["token", *options], env=variables, catch_exceptions=False)

    for kind, option, path in [(Publisher, "--publish", "whip"), (Viewer, "--watch", "whep")]:
        client = rig.client(kind)
        client.http = rig.holding(make(option, "a", "--expires", "5m").stdout.strip())
        await client.connect(f"/{path}/a")
    assert (await client.http.delete(client.location)).status_code == 200
    assert "--url): /r/team#token=ey" in make("--join", "team").stderr
    invited = make("--join", "team", "--url", "https://calls.example/")
    assert "https://calls.example/r/team#token=ey" in invited.stderr
    monkeypatch.setenv("CONFVFI_PORT", "9000")
    assert "http://127.0.0.1:9000/r/team#token=ey" in make("--join", "team").stderr
    assert make("--new-admin").stdout != make("--new-admin").stdout
    for options, complaint in [
        ([], "say what"),
        (["--watch", "a publish:b"], "stream's name"),
        (["--metrics", "--expires", "soon"], "--expires"),
    ]:
        with pytest.raises(ConfvfiError, match=complaint):
            make(*options)
    with pytest.raises(ConfvfiError, match="no admin_token"):
        make("--metrics", env=None)


async def test_a_relay_without_tokens_cannot_be_opened_up_by_a_proxy(rig):
    response = await rig.http.get("/api/v1/streams", headers={"X-Forwarded-For": "192.0.2.1"})
    assert (response.status_code, "admin_token" in response.text) == (403, True)


@configured(allowed_origins=[SITE])
async def test_a_listed_site_may_call_from_its_pages_and_no_other_may(rig):
    asks = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "content-type",
    }
    preflight = await rig.http.options("/whip/a", headers={"Origin": SITE, **asks})
    assert preflight.status_code == 200
    assert preflight.headers["Access-Control-Allow-Origin"] == SITE
    offer = await rig.client(Publisher).offer()
    other = await rig.http.post("/whip/a", content=offer, headers={"Origin": f"{SITE}.org", **SDP})
    assert other.status_code == 403
    created = await rig.http.post("/whip/a", content=offer, headers={"Origin": SITE, **SDP})
    assert "Location" in created.headers["Access-Control-Expose-Headers"]
    assert created.status_code == 201


@configured(max_requests_per_s=1)
async def test_too_many_requests_are_refused_but_health_checks_are_not(rig):
    replies = [await rig.http.get("/api/v1/streams") for _ in range(50)]
    refused = next(reply for reply in replies if reply.status_code != 200)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert (await rig.http.get("/healthz")).status_code == 200


async def test_a_crowd_of_requests_leaves_the_loop_free_between_them(rig):
    requests = asyncio.gather(*(rig.http.get("/api/v1/streams") for _ in range(50)))
    rounds = 0
    while not requests.done():
        await asyncio.sleep(0)
        rounds += 1
    assert rounds >= 2 * 50


def test_each_address_has_its_own_rate_and_they_are_not_all_remembered():
    rate = RateLimit(per_second=8)
    assert sum(rate.admits("a", 0) for _ in range(100)) == 32
    assert rate.admits("b", 0)
    assert sum(rate.admits("a", 1) for _ in range(100)) == 8
    for address in range(2 * ADDRESSES_REMEMBERED):
        rate.admits(str(address), 1)
    assert len(rate._paid_off_at) == ADDRESSES_REMEMBERED


@with_tokens
async def test_a_token_that_reaches_the_log_is_struck_out(rig):
    record = logging.makeLogRecord({"msg": f"{ADMIN} and {rig.token(METRICS)}", "levelname": "E"})
    assert Formatter(rig.relay.settings).format(record).endswith(" e: [token] and [token]")
