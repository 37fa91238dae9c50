"""Records the checked-out code as a release: `python -m tests.release.record`.

It writes tests/release/VERSION/, and needs `pg_dump` and a PostgreSQL server in JURAT_TEST_POSTGRES.
"""

import asyncio
import base64
import gzip
import itertools
import json
import os
import re
import shutil
import sys
import tempfile
import tomllib
from contextlib import aclosing
from datetime import UTC, datetime
from pathlib import Path

from server.embedded.server import embedded_temporal
from tests.release import observations, sample_files, sample_project
from tests.release.snapshots import Snapshot, connect, row_counts
from tests.support.client import Jurat
from tests.support.databases import POSTGRES, fresh_database
from tests.support.environment import own_variables
from tests.support.metrics import scrape
from tests.support.receiver import Receiver
from tests.support.scripted_model.server import ScriptedModel
from tests.support.server import ROOT, Server

KEY = "sample-project-key"
SETTINGS = {
    "temporal_task_queue": "jurat",
    "metadata_attributes": {"release": "app.release"},
    "public_url": "http://jurat.invalid",
    "temporal_ui_url": "http://temporal.invalid",
}
# For each path parameter, the list that holds its values.
_LISTS = {
    "approval_id": "/evaluation/approvals",
    "backfill_id": "/evaluation/backfills",
    "dataset_id": "/datasets",
    "evaluation_id": "/evaluation/evaluations",
    "evaluator_id": "/evaluation/evaluators",
    "experiment_id": "/experiments",
    "monitor_id": "/evaluation/monitors",
    "rule_id": "/evaluation/sampling-rules",
    "run_id": "/runs",
}
_QUERIES = {
    "/run-groups": ["?group_by=release&service=support"],
    "/evaluation/summaries": ["?since=7d", "?since=7d&group_by=release"],
    "/evaluation/why": ["?monitor_id=completion"],
    "/evaluation/why/runs": ["?monitor_id=completion&slice=status=completed"],
    "/evaluation/results/export": ["?explanations=true"],
    "/experiments/{experiment_id}/answers": ["?outputs=true", ""],
    # It lists what the tool servers offer now, and reads nothing that was stored.
    "/evaluation/tools": [],
}


def write_json(file, document, levels=1):
    """Gives each entry of the first `levels` levels a line of its own."""

    def spelt(value, left):
        if not (left and value and isinstance(value, dict)):
            return json.dumps(value, separators=(",", ":"))
        entries = (f"{json.dumps(name)}:{spelt(each, left - 1)}" for name, each in value.items())
        return "{\n" + ",\n".join(entries) + "\n}"

    file.write_text(spelt(document, levels) + "\n")


async def record_files(release, folder, model):
    # Every server imports this module before it runs `cli.main`, and warns if that is already imported.
    from tests.release import surface

    sample_files.write_files(release)
    url = f"sqlite:///{folder}/jurat.db"
    async with (
        embedded_temporal(folder / "temporal") as temporal,
        aclosing(Server(folder, url, model.url, temporal.address, metrics_port=0)) as server,
    ):
        await server.start()
        client = await (await server.project()).allow_judging()
        write_json(release / "openapi.json", await client.get("/openapi.json"), 3)
        write_json(release / "commands.json", surface.commands())
        write_json(release / "settings.json", surface.settings(), 3)
        write_json(release / "metrics.json", surface.metrics(await scrape(server)))

        digests = await observations.evaluator_digests(client, release / "evaluators")
        datasets = sorted((release / "datasets").iterdir())
        of_datasets = {file.name: await observations.dataset_digest(client, file) for file in datasets}
        write_json(release / "digests.json", {"evaluators": digests, "datasets": of_datasets}, 2)
        baseline = ("--name", "main", "--export", release / "gate/baseline.json")
        ran = await observations.run_experiment(client, release, "right.jsonl", *baseline)
        assert ran.code == 0, ran.err

        for name, case in sample_files.JUDGE_CASES.items():
            client = await (await server.project()).allow_judging()
            requests = await observations.judge_requests(client, model, release, case)
            write_json(release / f"judge/{name}.json", case | {"requests": requests})


async def take_snapshot(snapshot, folder, model, postgres):
    began = datetime.now(UTC).date()
    with fresh_database(folder, postgres) as url, Receiver() as receiver:
        secret = "whsec_" + base64.b64encode(bytes(24)).decode()
        webhooks = {"alerts": {"url": receiver.url, "secret": secret}}
        server = Server(folder, url, model.url, None, bootstrap_key=KEY, webhooks=webhooks, **SETTINGS)
        async with aclosing(server):
            client, process = Jurat(server, KEY), await server.start()
            await sample_project.add_finished_work(client, model)
            await process.stop()
            # Temporal would forget the finished workflows after 30 days, and the answers would change.
            shutil.rmtree(folder / "data/temporal")
            await server.start()
            await sample_project.add_unfinished_work(client, model)
            exported = await client.cli("export", folder / "config")
            assert exported.code == 0, exported.err
        assert not (empty := [table for table, rows in row_counts(url).items() if not rows]), empty
        assert datetime.now(UTC).date() == began, "Midnight passed. Record again."
        temporal_file = folder / "data/temporal/temporal.db"
        snapshot.save(url, temporal_file, taken_on=str(began), key=KEY, settings=SETTINGS)
    shutil.copytree(folder / "config", snapshot.folder / "config")


async def record_answers(snapshot, folder, model):
    """What the release itself does with its restored snapshot."""
    async with snapshot.restored(folder, model) as client:
        answers = {path: await snapshot.answer(client, path) async for path in _readable_paths(client)}
        write_json(snapshot.folder / "answers.json", answers)
        assert (await observations.resume_judge(client, model))["state"] == "scored"
        [call] = model.requests
        write_json(snapshot.folder / "resumed_request.json", call.body)


async def _readable_paths(client):
    """Every GET route, for everything in the project that it can name."""
    ids = {name: [each[name] for each in await client.items(path)] for name, path in _LISTS.items()}
    evaluations = await client.items(_LISTS["evaluation_id"])
    ids |= {"version": [1, 2], "key": ["session-1"]}
    with connect(client.server.database_url) as conn:
        ids["trial_id"] = [name for (name,) in conn.execute("SELECT trial_id FROM trials")]
    # One evaluation of each sort is enough. A waiting one's history grows when its timer runs out.
    sorts = {(e["state"], e["origin"], e["subject_kind"]): e for e in evaluations}
    ids["evaluation_id"] = [each["evaluation_id"] for each in sorts.values() if each["finished_at"]]
    for route, methods in (await client.get("/openapi.json"))["paths"].items():
        template = route.removeprefix("/api/v1")
        if "get" not in methods or template == route or not (queries := _QUERIES.get(template, [""])):
            continue
        names, answered = re.findall("{(.*?)}", template), False
        for *values, query in itertools.product(*(ids[name] for name in names), queries):
            path = template.format_map(dict(zip(names, values, strict=True))) + query
            if (await client.request("GET", path)).status_code == 200:
                answered = True
                yield path
        assert answered, f"Nothing in the sample project answers GET {template}."


async def main(release, scratch, model):
    def folder():
        return Path(tempfile.mkdtemp(dir=scratch))

    await record_files(release, folder(), model)
    for postgres in (None, POSTGRES):
        snapshot = Snapshot(release, postgres)
        model.reset()
        await take_snapshot(snapshot, folder(), model, postgres)
        await record_answers(snapshot, folder(), model)


def assert_no_local_paths(release, *paths):
    for file in filter(Path.is_file, release.rglob("*")):
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        assert not any(os.fsencode(path) in content for path in paths), f"{file.name} holds a local path."


if __name__ == "__main__":
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    if (destination := Path(__file__).parent / version).exists():
        sys.exit(f"Release {version} is already recorded, and a recording is never replaced.")
    if not POSTGRES:
        sys.exit("Set JURAT_TEST_POSTGRES to the URL of a PostgreSQL user who may create databases.")
    for name in own_variables():
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        os.environ["XDG_DATA_HOME"] = scratch
        asyncio.run(main(draft := Path(scratch) / version, scratch, model))
        assert_no_local_paths(draft, scratch, ROOT, sys.prefix)
        shutil.move(draft, destination)
