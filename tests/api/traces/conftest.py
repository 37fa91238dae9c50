"""The application over an ASGI transport, without Temporal: these routes start no workflow."""

from dataclasses import dataclass

import httpx2
import pytest

from api.app import create_app
from api.context import Context
from engine.access import Scope
from engine.options import Options
from engine.pricing import Prices
from engine.traces.reader import RunReader
from store import keys, projects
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
async def receiver(db):
    async with db.write() as conn:
        project = await projects.ensure_first(conn)
    reader = RunReader(Prices(), ["app.thread"], {"release": "app.release"})
    context = Context(db=db, options=Options(settle_seconds=0), reader=reader)
    transport = httpx2.ASGITransport(create_app(context))
    async with httpx2.AsyncClient(transport=transport, base_url="http://jurat.test") as http:
        receiver = Receiver(http, context, project.project_id)
        http.headers.update(await receiver.key(*Scope))
        yield receiver
