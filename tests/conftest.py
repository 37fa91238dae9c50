import os

import pytest

from store.database import Database
from store.schema import migrate
from tests.support.databases import fresh_database


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    """No test, and no process that one starts, may find a real key, server or data folder."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(
                ("ANTHROPIC_", "JURAT_", "OTEL_", "TEMPORAL_", "AWS_", "GOOGLE_", "CLOUD_ML_")
            ):
                patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data-home")))
        yield


@pytest.fixture
def database_url(tmp_path):
    with fresh_database(tmp_path) as url:
        yield url


@pytest.fixture
async def db(database_url):
    database = Database(database_url)
    await migrate(database)
    yield database
    await database.aclose()
