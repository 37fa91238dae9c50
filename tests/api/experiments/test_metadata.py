import json
import sys

import pytest

from tests.support.client import succeeded
from tests.support.experiments import EXACT, Experiment, dataset, item, right, wrong

ITEMS = [item(0, topic="billing"), item(1, topic="billing"), item(2, topic="repairs"), item(3)]


def pass_rates(report):
    return {
        group["value"]: (summary["coverage"]["items"], summary["pass_rate"]["estimate"])
        for group in report["groups"]
        for summary in group["summaries"]
    }


async def test_new_metadata_makes_a_version_that_keeps_its_digest_and_its_baseline(jurat):
    exact = await jurat.evaluator(EXACT)
    first = await dataset(jurat, [item(0, topic="billing")])
    second = await dataset(jurat, [item(0, topic="repairs")])
    assert await dataset(jurat, [item(0, metadata={"topic": "repairs"})]) == second
    old, new = await jurat.items("/datasets/cases/versions")
    assert (old["digest"], old["metadata_digest"] == new["metadata_digest"]) == (new["digest"], False)
    before = await Experiment.begin(jurat, first, exact)
    await before.finish(right(0))
    report = await (await Experiment.begin(jurat, second, exact, baseline=before.name)).finish(right(0))
    assert report["comparison"]["metadata_changed"]


async def test_a_report_is_grouped_only_for_a_key_that_may_read_the_items(jurat):
    await jurat.set_policy()
    experiment = await Experiment.begin(jurat, await dataset(jurat, ITEMS), await jurat.evaluator(EXACT))
    assert "billing" not in json.dumps(await experiment.finish(right(0), wrong(1), right(2), wrong(3)))
    path = f"{experiment.path}/report"
    grouped = await jurat.get(path, group_by="topic")
    assert pass_rates(grouped) == {"billing": (2, 0.5), "repairs": (1, 1), None: (1, 0)}
    assert (
        "topic=repairs"
        in (await jurat.cli("experiments", "show", experiment.name, "--group-by", "topic")).out
    )
    unknown = await jurat.request("GET", path, params={"group_by": "subject"})
    assert (unknown.status_code, "'topic'" in unknown.text) == (400, True)
    reader = await jurat.with_scopes("read")
    assert (await reader.request("GET", path, params={"group_by": "topic"})).status_code == 403


async def test_the_api_takes_a_map_and_says_how_it_read_the_file(jurat):
    response = await jurat.request(
        "POST",
        "/datasets/cases/versions",
        params={"format": "csv", "map": ["input=text", "tags=kind"]},
        content="text,kind,owner\nWhy?,a,me\n",
    )
    stored = succeeded(response)
    assert (stored["read_as"], stored["metadata"]) == ({"input": "text", "tags": "kind"}, ["owner"])


@pytest.mark.slow
async def test_evaluators_see_the_metadata_of_a_mapped_file_and_the_target_does_not(jurat, tmp_path):
    await jurat.set_policy()
    (file := tmp_path / "cases.csv").write_text("text,secret\nWhy?,teal\n")
    expression = "item.metadata.secret == 'teal' && !answer.contains('teal') && answer.contains('Why?')"
    check = await jurat.evaluator({"expression": expression}, kind="expression")
    ran = await jurat.cli(
        *("experiments", "run", "--dataset", file, "--map", "input=text", "--group-by", "secret", "--json"),
        *("--evaluator", f"{check['evaluator_id']}@1", "--trace-wait", "0"),
        *("--command", f"{sys.executable} -c 'print(input())'"),
    )
    assert pass_rates(ran.json) == {"teal": (1, 1)}
    await jurat.cli("datasets", "export", "cases@1", exported := tmp_path / "again.csv")
    again = await jurat.cli("datasets", "import", exported, "--name", "cases", "--json")
    assert (again.json["created"], again.json["metadata"]) == (False, ["secret"])
