"""Which of the labels that a draft left over may stand for all that its version scores."""

from contextlib import aclosing

import pytest

from benchmarks.simulations.label_reuse import two_versions
from benchmarks.simulations.saved_draft import Case, trial
from store import schema
from store.database import Database
from tests.support.databases import fresh_database


@pytest.mark.slow
async def test_held_out_labels_are_reused_only_where_they_are_a_random_sample(tmp_path):
    async def asked(**how):
        async with two_versions(db, "a seed") as (project, one, two):
            found = await trial(project, Case("", **how), one, two)
        assert found.rate.found.low < found.rate.truth < found.rate.found.high
        return found.asked

    with fresh_database(tmp_path) as url:
        async with aclosing(Database(url)) as db:
            await schema.migrate(db)
            assert await asked() == 0
            assert await asked(newer_only=True) > 15
            assert await asked(session_length=30) > 15
