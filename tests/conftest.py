import gc
from contextlib import AsyncExitStack, aclosing

import pytest

from server.embedded.server import embedded_temporal
from store.database import Database
from store.evaluations import evaluations
from store.monitoring import monitors
from store.sampling import rules
from store.schema import migrate
from store.tables.admission import paces, served_parties
from store.tables.evaluations import evaluations as evaluation_rows
from tests.support.databases import fresh_database
from tests.support.environment import own_variables
from tests.support.sampling import BACKFILLS
from tests.support.scripted_model.server import ScriptedModel
from tests.support.server import Server
from tests.support.waiting import until


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keeps the garbage collector off the imported modules, which never die. It would spend seconds there."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


def pytest_itemcollected(item):
    """A test that needs a server besides the shared one is slow, since that takes seconds to start."""
    if {"deploy", "observed_server", "workerless"} & set(item.fixturenames):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    """No test, and no process that one starts, may find a real key, server or data folder."""
    with pytest.MonkeyPatch.context() as patch:
        for name in own_variables():
            patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data-home")))
        yield


@pytest.fixture(scope="session")
async def migrated_template(tmp_path_factory):
    """A database with the current schema. Copying it is much quicker than migrating."""
    with fresh_database(tmp_path_factory.mktemp("template")) as url:
        async with aclosing(Database(url)) as database:
            await migrate(database)
        yield url


@pytest.fixture
def database_url(request, tmp_path, migrated_template):
    """A database of the test's own. It has the current schema if the test uses `db`, and is empty if not."""
    with fresh_database(
        tmp_path, template=migrated_template if "db" in request.fixturenames else None
    ) as url:
        yield url


@pytest.fixture
async def db(database_url):
    async with aclosing(Database(database_url)) as database:
        yield database


@pytest.fixture(scope="session")
async def temporal(tmp_path_factory):
    """One thread and no fsync save it a third of its processor time. No test cuts the machine's power."""
    async with AsyncExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GOMAXPROCS", "1")
            patch.setattr("server.embedded.server._PRAGMAS", ("journal_mode=WAL", "synchronous=OFF"))
            server = await stack.enter_async_context(embedded_temporal(tmp_path_factory.mktemp("temporal")))
        yield server


@pytest.fixture(scope="session")
def scripted_model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def model(scripted_model):
    """The scripted model that every server of this test calls. Unless told otherwise, it scores 0.9."""
    scripted_model.reset()
    yield scripted_model
    scripted_model.reset()


@pytest.fixture(scope="session")
async def shared_server(tmp_path_factory, temporal, scripted_model):
    folder = tmp_path_factory.mktemp("shared-server")
    metadata = {"release": "app.release", "intent": "app.intent"}
    with fresh_database(folder) as url:
        server = Server(folder, url, scripted_model.url, temporal.address, metadata_attributes=metadata)
        server.configure(temporal_ui_url="http://temporal.invalid/", metrics_port=0, grpc_port=0)
        server.entry = "tests.support.long_lived"
        async with aclosing(server):
            await server.start()
            yield server


@pytest.fixture
async def jurat(shared_server, model):
    """A new organisation and project, with no policy and no budget, on a `jurat dev` that tests share."""
    shared_server.tool_log.unlink(missing_ok=True)
    client = await shared_server.project()
    yield client
    # Nothing that this test leaves may reach the next one's model, or slow each later tick.
    await client.set_budget(0)
    for backfill in await client.items(BACKFILLS):
        if backfill["state"] == "running":
            await client.request("POST", f"{BACKFILLS}/{backfill['backfill_id']}/cancel")
    project_id = client.project.project_id
    async with shared_server.db.write() as conn:
        await rules.lock(conn, project_id)
        for rule in await rules.of_projects(conn, [project_id]):
            await rules.delete(conn, rule.rule_id)
        for monitor in await monitors.list_all(conn):
            await monitors.delete(conn, monitor.project_id, monitor.config.monitor_id)
        left = await evaluations.request_cancel(conn, evaluation_rows.c.project_id == project_id)
    if left:
        await until(lambda: _none_running(client))
    async with shared_server.db.write() as conn:
        for table in (paces, served_parties):
            await conn.execute(table.delete())


@pytest.fixture
async def judging(jurat):
    """The same, with every policy cell allowed and a roomy budget."""
    return await jurat.allow_judging()


@pytest.fixture
async def deploy(tmp_path_factory, temporal, model, migrated_template):
    """Makes a `Server` of its own, for other settings or to kill. A process takes seconds to start."""
    async with AsyncExitStack() as stack:

        async def make(*roles, embedded=False, **settings):
            folder = tmp_path_factory.mktemp("server")
            url = stack.enter_context(fresh_database(folder, template=migrated_template))
            server = Server(folder, url, model.url, None if embedded else temporal.address, **settings)
            stack.push_async_callback(server.aclose)
            for role in roles or ("dev",):
                await server.start(role)
            return server

        yield make


async def _none_running(client):
    return not await client.items("/evaluation/evaluations", state="running")
