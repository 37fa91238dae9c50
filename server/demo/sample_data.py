"""What `--keep` adds, so that every page of the console has something to show.

A real model is not sent the releases' runs: only the stand-in judges copies, and only its verdicts get
synthetic labels.
"""

import json

from jurat.client import Api, Json
from server.demo.releases import RUNS_PER_RELEASE, Releases, send
from server.demo.server import TRACES, DemoServer, evaluate, wait_for

_RUNS_FOR_RULES = 6
_JUDGED_SHARE = 0.5
_LABELS = 32
_OUTPUT_CHECK = {
    "evaluator_id": "says_shipped",
    "display_name": "The answer says that the order has shipped",
    "kind": "output_check",
    "config": {"check": "contains", "value": "has shipped"},
}


def add_sample_data(demo: DemoServer, runs: dict[str, str], releases: Releases) -> None:
    api = demo.api
    rates = {"reliability": 1, "tool_order": 1} | ({"grounded": _JUDGED_SHARE} if demo.scripted else {})
    for name, rate in rates.items():
        terms = {"evaluator": _first(name), "sampling_rate": rate}
        api.post("/evaluation/backfills", terms)
        api.put("/evaluation/sampling-rules", terms)
    monitor = {"monitor_id": "reliable", "evaluator": _first("reliability"), "floor": 0.9, "min_count": 20}
    api.put("/evaluation/monitors", monitor)
    _add_second_version(api)
    wait_for(lambda: all(each["finished_at"] for each in api.items("/evaluation/backfills")))
    _run_experiments(api, releases, {name: api.get(f"/runs/{runs[name]}/content") for name in TRACES})
    if demo.scripted:
        traces = {copy.run_id: copy.trace for copies in releases.values() for copy in copies}
        _label(api, traces | {run_id: name for name, run_id in runs.items()})
    send(api, "1.5", _RUNS_FOR_RULES)
    evaluate(demo, "order_verified", runs[TRACES[1]])


def _first(evaluator_id: str) -> Json:
    return {"evaluator_id": evaluator_id, "version": 1}


def _add_second_version(api: Api) -> None:
    config = api.get("/evaluation/evaluators/grounded/versions/1")["config"]
    stricter = {**config, "pass_threshold": 0.8, "instructions": "If you are unsure, score low."}
    api.post("/evaluation/evaluators/grounded/versions", {"config": stricter})


def _run_experiments(api: Api, releases: Releases, said: dict[str, Json]) -> None:
    """Each release's runs stand in for an agent's answers to one dataset."""
    question = said[TRACES[0]]["question"]
    items = [{"id": f"question-{number:02}", "input": question} for number in range(RUNS_PER_RELEASE)]
    api.request("POST", "/datasets/support/versions", content="\n".join(map(json.dumps, items)))
    api.post("/evaluation/evaluators", _OUTPUT_CHECK)
    api.put("/experiment-settings", {"keep_outputs": True})
    baseline: Json = {}
    for release, copies in releases.items():
        name = f"release-{release}"
        pinned = [_first(evaluator) for evaluator in ("reliability", "tool_order", "says_shipped")]
        dataset = {"dataset_id": "support", "version": 1}
        terms = {"experiment_id": name, "dataset": dataset, "evaluators": pinned}
        api.post("/experiments", terms | baseline)
        answers = [
            {"item_id": item["id"], "run_id": copy.run_id, "output": said[copy.trace]["answer"] or ""}
            for item, copy in zip(items, copies, strict=True)
        ]
        api.post(f"/experiments/{name}/answers", {"answers": answers, "last": True})
        wait_for(lambda: all(each["finished_at"] for each in api.items("/experiments")))
        gate = {"requirements": [{"evaluator": "reliability", "max_regression": 0.05}]}
        baseline = {"baseline": name, "gate": gate}


def _label(api: Api, traces: dict[str, str]) -> None:
    """Only a run that never answered fails, so these differ from the stand-in where a tool failed."""
    path = "/evaluation/evaluators/grounded/versions/1/review"
    for _ in range(_LABELS):
        draw = api.post(path)["items"][0]
        label = "fail" if traces[draw["run_id"]] == TRACES[3] else "pass"
        api.post(f"/evaluation/draws/{draw['draw_id']}/label", {"label": label, "reviewer": "synthetic"})
