"""`make bench`: each kind of work beside its reference, in one run. docs/performance.md has the method."""

import argparse
import asyncio
import os
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import psutil

from benchmarks.figures import Figure
from benchmarks.rig import Plan, Rig
from benchmarks.rows import (
    approvals,
    evaluations,
    history,
    ingestion,
    long_session,
    masking,
    million,
    overload,
    paged_rule,
    search,
    startup,
    storage,
    why,
)
from tests.support import postgres
from tests.support.environment import own_variables

ROWS = {
    "ingest": ingestion.measure,
    "masking": masking.measure,
    "free": evaluations.free,
    "judged": evaluations.judged,
    "slow-model": evaluations.slow_model,
    "overload": overload.measure,
    "history": history.measure,
    "expression": history.expression,
    "paged-rule": paged_rule.measure,
    "why": why.measure,
    "million": million.measure,
    "long-session": long_session.measure,
    "search": search.measure,
    "disk": storage.disk,
    "expiry": storage.expiry,
    "waiting": approvals.measure,
    "startup": startup.measure,
}
DATABASES = ("sqlite", "postgresql")


async def run(rows, databases, plan):
    for database in databases:
        print(f"\n{database}", flush=True)
        async with AsyncExitStack() as stack:
            cluster = await stack.enter_async_context(postgres.Postgres()) if database != "sqlite" else None
            for name in rows:
                psutil.cpu_times_percent()
                async with Rig(plan, cluster) as rig:
                    async for figure in ROWS[name](rig):
                        print(figure, flush=True)
                if stolen := getattr(psutil.cpu_times_percent(), "steal", 0):
                    print(Figure("  CPU time that the host withheld meanwhile, %", stolen), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--scale", type=float, default=1, help="a share of the full amount of work")
    parser.add_argument("--phoenix", type=Path, help="the Python of an environment that has Phoenix")
    parser.add_argument("--pydantic-evals", type=Path, help="the Python of one that has pydantic-evals")
    options = parser.parse_args()
    if "postgresql" in options.databases and not postgres.PG_CTL:
        sys.exit(f"{postgres.MISSING} Install it, or pass --databases sqlite.")
    for name in own_variables():
        del os.environ[name]
    plan = Plan(options.scale, options.phoenix, options.pydantic_evals)
    asyncio.run(run(options.rows, options.databases, plan))


if __name__ == "__main__":
    main()
