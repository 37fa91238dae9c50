"""The application over an ASGI transport, without Temporal: these routes start no workflow."""

from dataclasses import dataclass

import httpx2
import pytest

from api.app import create_app
from api.context import Context
from cli.server.temporal import connect
from cli.server.wiring import api_context
from cli.settings.server import Settings
from engine.access import Scope
from store import keys, projects
from tests.support.receiver import refusing_url
from tests.support.spans import PROTOBUF


@dataclass
class Receiver:
    http: httpx2.AsyncClient
    context: Context
    project_id: str

    async def send(self, trace, spans=None):
        response = await self.http.post("/v1/traces", content=trace.body(spans), headers=PROTOBUF)
        assert (response.status_code, response.content) == (200, b"")
        return trace.run_id

    async def get(self, path, **params):
        response = await self.http.get(f"/api/v1{path}", params=params)
        assert response.status_code == 200, response.text
        return response.json()

    async def key(self, *scopes, project_id=None):
        secret = keys.new_secret()
        async with self.context.db.write() as conn:
            await keys.add(conn, project_id or self.project_id, "test", scopes, secret)
        return {"Authorization": f"Bearer {secret}"}


@pytest.fixture
def no_temporal():
    with refusing_url() as url:
        yield url.removeprefix("http://")


@pytest.fixture
async def receiver(db, no_temporal):
    async with db.write() as conn:
        project = await projects.ensure_first(conn)
    settings = Settings(
        settle_seconds=0,
        session_attributes=["app.thread"],
        metadata_attributes={"release": "app.release"},
        temporal_address=no_temporal,
    )
    async with api_context(settings, db, await connect(settings, lazy=True)) as context:
        transport = httpx2.ASGITransport(create_app(context))
        async with httpx2.AsyncClient(transport=transport, base_url="http://jurat.test") as http:
            receiver = Receiver(http, context, project.project_id)
            http.headers.update(await receiver.key(*Scope))
            yield receiver
