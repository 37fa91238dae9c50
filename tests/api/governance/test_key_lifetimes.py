"""A key's expiry, last use and maker, and its entries in the audit log."""

from contextlib import aclosing
from datetime import datetime, timedelta

import sqlalchemy as sa

from engine.access import OPERATOR, Scope
from services.tenancy.key_use import KeyUse
from store.database import now
from store.tables.audit import audit_entries
from store.tables.tenancy import api_keys
from store.tenancy import keys, projects
from tests.support.client import Jurat
from tests.support.console import signed_in
from tests.support.experiments import EXACT, Experiment, dataset
from tests.support.problems import refused
from tests.support.waiting import until


async def listed(jurat, name):
    return next(key for key in await jurat.items("/keys") if key["name"] == name)


async def test_an_expired_key_says_so_everywhere_and_makes_no_key_that_outlasts_it(jurat):
    made = await jurat.cli("keys", "create", "brief", "--scope", "admin,read,ingest", "--expires-in", "2h")
    holder, key = Jurat(jurat.server, made.out.strip()), await listed(jurat, "brief")
    assert timedelta(hours=1) < datetime.fromisoformat(key["expires_at"]) - now() <= timedelta(hours=2)
    child = {"name": "child", "scopes": ["read"]}
    assert (await holder.post("/keys", child))["expires_at"] == key["expires_at"]
    for expires_in, said in (("3h", "outlast"), ("0s", "more than no"), ("99999w", "at most"), ("x", "span")):
        response = await holder.request("POST", "/keys", json=child | {"expires_in": expires_in})
        refused(response, 400, "invalid_request", said)

    visitor = await signed_in(holder)
    async with jurat.server.db.write() as conn:
        await conn.execute(api_keys.update().filter_by(key_id=key["key_id"]).values(expires_at=now()))
    refused(await holder.request("GET", "/whoami"), 401, "unauthenticated", "expired at")
    headers = {"Authorization": f"Bearer {holder.key}", "Content-Type": "application/json"}
    export = await jurat.server.http.post(f"{jurat.server.url}/v1/traces", headers=headers, content="{}")
    assert (export.status_code, "expired at" in export.text) == (401, True)
    assert "the key that you signed in with expired at" in await visitor.read("/runs")
    for path, is_lost in (("/settings/policy", True), ("/sign-out", False)):
        assert ("was not saved" in (await visitor.follow(await visitor.post(path))).text) is is_lost
    assert "expired at" in (await visitor.sign_in(holder.key)).text
    assert "expired" in await (await signed_in(jurat)).read("/settings")


async def test_nothing_that_a_key_hands_out_or_is_offered_outlasts_it(jurat):
    scopes = ["admin", "evaluate", "feedback", "ingest"]
    made = await jurat.post("/keys", {"name": "brief", "scopes": scopes, "expires_in": "36h"})
    holder, end = Jurat(jurat.server, made["key"]), datetime.fromisoformat(made["expires_at"])

    link = await holder.post("/score-links", {"run_id": "ab" * 16, "name": "stars", "expires_in": "2d"})
    assert abs(datetime.fromisoformat(link["expires_at"]) - end) <= timedelta(seconds=1)
    experiment = await Experiment.begin(jurat, await dataset(jurat, 1), await jurat.evaluator(EXACT))
    target = Jurat(jurat.server, (await holder.post(f"{experiment.path}/target-key"))["key"])
    name = (await target.get("/whoami"))["key_name"]
    assert (await listed(jurat, name))["expires_at"] == made["expires_at"]
    for client, offers_a_week in ((holder, False), (jurat, True)):
        page = await (await signed_in(client)).read("/settings")
        assert ("In a day" in page, "In 7 days" in page) == (True, offers_a_week)


async def test_a_keys_making_use_sign_ins_and_revoking_are_recorded_once_each(jurat):
    made = await jurat.post("/keys", {"name": "ci", "scopes": ["read"]})
    key = await listed(jurat, "ci")
    assert (key["last_used_at"], key["created_by"]["name"], key["person"]) == (None, "test", None)
    await (await signed_in(Jurat(jurat.server, made["key"]))).post("/sign-out")

    async def last_use():
        return (await listed(jurat, "ci"))["last_used_at"]

    assert await until(last_use) > key["created_at"]
    for _ in range(2):
        await jurat.request("DELETE", f"/keys/{key['key_id']}")
    async with jurat.server.db.read() as conn:
        query = audit_entries.select().filter_by(project_id=jurat.project.project_id, target=key["key_id"])
        entries = (await conn.execute(query.order_by("serial"))).all()
    assert [(each.action, each.actor) for each in entries] == [
        ("key.created", "test"),
        ("sign_in.started", "ci"),
        ("sign_in.ended", "ci"),
        ("key.revoked", "test"),
    ]
    assert entries[0].after["scopes"] == ["read"] and made["key"] not in str(entries)


async def test_many_uses_make_one_write_whose_failure_troubles_nobody(db):
    async with db.write() as conn:
        project_id = (await projects.ensure_first(conn)).project_id
        key, _ = [await keys.add(conn, project_id, "bootstrap", Scope, "same", OPERATOR) for _ in range(2)]
        assert (await conn.execute(sa.select(audit_entries.c.actor_kind))).all() == [("operator",)]
    updates = []

    @sa.event.listens_for(db._writer.sync_engine, "before_cursor_execute")
    def refuse_the_first(_conn, _cursor, statement, *_):
        if statement.startswith("UPDATE api_keys"):
            updates.append(statement)
            if len(updates) == 1:
                raise OSError("read-only")

    async with aclosing(KeyUse(db)) as use:
        use.note("another")
        await until(lambda: updates)
        for _ in range(20):
            use.note(key.key_id)
            await db.ping()
    async with db.read() as conn:
        assert await conn.scalar(sa.select(api_keys.c.last_used_at)) > key.created_at
    assert len(updates) == 2
