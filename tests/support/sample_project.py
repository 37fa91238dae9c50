"""A project that holds one of everything, and for each route a request that names those things."""

from dataclasses import dataclass, field
from urllib.parse import quote

from tests.support.calibration import JUDGE, drafted, label, tried
from tests.support.client import COMPLETED, GROUNDED, RUN
from tests.support.console import waiting_call
from tests.support.experiments import EXACT, Experiment, dataset, item, json_lines, right
from tests.support.failure_kinds import analysed, failures_of
from tests.support.improvement import ended_improvement
from tests.support.sampling import set_rule, start_backfill
from tests.support.spans import support_run

E = "/evaluation"
NAMED = "furnished"
"""Part of every name that a person chose in the project."""
JUDGED = {"evaluator_id": f"{NAMED}-judge", "version": 1}
FREE = {"evaluator_id": f"{NAMED}-free", "version": 1}
FAILING = {"evaluator_id": f"{NAMED}-failing", "version": 1}
ROOMY = {"daily_paid_evaluation_cap": 1000, "daily_cost_cap_nanos": 10**12}
MONITOR = {"monitor_id": f"{NAMED}-monitor", "evaluator": FREE, "window": "1h", "floor": 0.5}


@dataclass(frozen=True)
class Call:
    method: str
    template: str
    ids: dict
    options: dict = field(default_factory=dict)
    """`json`, `content` or `params`."""

    @property
    def route(self):
        return f"{self.method} {self.template}"

    @property
    def path(self):
        return self.template.format_map({name: quote(str(each), safe="") for name, each in self.ids.items()})

    async def send(self, jurat):
        return await jurat.request(self.method, self.path, **self.options)


async def furnish(jurat, model):
    """Gives a real value for each name of a path parameter."""
    await jurat.allow_judging()
    run_id = await jurat.ingest(
        support_run(session__id=f"{NAMED}-session", user__id=f"{NAMED}/user@example.com")
    )
    await jurat.evaluator(GROUNDED, JUDGED["evaluator_id"])
    await jurat.evaluator(COMPLETED, FREE["evaluator_id"])
    judge = f"{E}/evaluators/{JUDGED['evaluator_id']}"
    result = await jurat.result(JUDGED, run_id)
    [draw] = (await jurat.post(f"{judge}/versions/1/review"))["items"]
    taught = await jurat.ingest(support_run())
    given = await label(jurat, taught, "fail", JUDGED["evaluator_id"])
    await label(jurat, run_id, "fail", JUDGED["evaluator_id"])
    [example] = (await jurat.post(f"{judge}/memory", {"version": 1, "subject_refs": [taught]}))["examples"]
    await jurat.evaluator({"expression": "'a'", "choices": ["a", "b"]}, f"{NAMED}-choices")
    trial = await tried(jurat, drafted([run_id]))
    cases, exact = await dataset(jurat, 2, f"{NAMED}-cases"), await jurat.evaluator(EXACT, f"{NAMED}-exact")
    finished = await Experiment.begin(jurat, cases, exact, experiment_id=f"{NAMED}-finished")
    await finished.finish(right(0), right(1))
    talks = await dataset(jurat, [item(0), item(1, simulated_user={"goal": "g"})], f"{NAMED}-talks")
    user = await jurat.evaluator({}, f"{NAMED}-user", "simulated_user")
    running = await Experiment.begin(jurat, talks, exact, experiment_id=f"{NAMED}-running", simulator=user)
    await failures_of(jurat, 5, FAILING)
    analysis = await analysed(jurat, FAILING, count=0)
    return {
        "approval_id": (await waiting_call(jurat, model))["approval_id"],
        "backfill_id": (await start_backfill(jurat, FREE))["backfill_id"],
        "dataset_id": cases["dataset_id"],
        "draw_id": draw["draw_id"],
        "erasure_id": (await jurat.request("DELETE", f"/users/{NAMED}-gone/content")).json()["erasure_id"],
        "evaluation_id": result["evaluation_id"],
        "evaluator_id": JUDGED["evaluator_id"],
        "example_id": example["example_id"],
        "experiment_id": running.name,
        "improvement_id": await ended_improvement(jurat, JUDGED),
        "key": f"{NAMED}-session",
        "key_id": (await jurat.post("/keys", {"name": f"{NAMED}-key", "scopes": ["read"]}))["key_id"],
        "kinds_job_id": analysis["job_id"],
        "label_id": given["label_id"],
        "monitor_id": (await jurat.put(f"{E}/monitors", MONITOR))["monitor_id"],
        "project": (await jurat.put(f"{E}/budget/projects/{jurat.project.name}", ROOMY))["project"],
        "rule_id": (await set_rule(jurat, FREE))["rule_id"],
        "run_id": run_id,
        "score_id": (await jurat.post("/scores", {"run_id": run_id, "name": NAMED, "value": True}))["id"],
        "trial_id": trial["trial_id"],
        "user_id": f"{NAMED}/user@example.com",
        "version": 1,
    }


def calls(document, ids):
    """One for each operation of the OpenAPI document. Those that end or remove something come last."""
    options = _options(ids)
    found = []
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if not path.startswith("/api/v1/"):
                continue
            template = path.removeprefix("/api/v1")
            route = f"{method.upper()} {template}"
            assert route in options or "requestBody" not in operation, f"Give {route} a body in {__file__}."
            own = {each["name"] for each in operation.get("parameters", ()) if each["in"] == "path"}
            named = {name: ids[name] for name in own}
            if template.endswith(("/scorecard", "/promote")):
                named["experiment_id"] = f"{NAMED}-finished"
            if template.endswith("/choice-agreement"):
                named["evaluator_id"] = f"{NAMED}-choices"
            found.append(Call(method.upper(), template, named, options.get(route, {})))
    return sorted(found, key=lambda call: call.method == "DELETE" or call.template.endswith("/cancel"))


def _options(ids):
    run_id, name = ids["run_id"], JUDGED["evaluator_id"]
    about = {"display_name": "New", "metric_name": "new"}
    new = {"evaluator_id": "new", "kind": JUDGE, "config": GROUNDED, **about}
    applied = {"evaluator_id": "applied", "kind": JUDGE, "config": GROUNDED}
    terms = {"sampling_rate": 0.5, "filters": {"service": "support"}, "where": {"release": "1"}}
    answer = {"label": "pass", "note": "Synthetic.", "reviewer": "synthetic"}
    trial = drafted([run_id], GROUNDED | {"evidence": ["run_summary"]}, evaluator_id=name, display_name="New")
    experiment = {
        "experiment_id": "new",
        "dataset": {"dataset_id": ids["dataset_id"], "version": 1},
        "evaluators": [{"evaluator_id": f"{NAMED}-exact", "version": 1}],
        "repetitions": 1,
        "baseline": f"{NAMED}-finished",
        "gate": {"requirements": [{"evaluator": f"{NAMED}-exact", "statistic": "pass_rate", "floor": 0.8}]},
    }
    bodies = {
        f"POST {E}/approvals/{{approval_id}}/decision": {"decision": "reject", "reason": "No."},
        f"POST {E}/approvals/decisions": {"decision": "reject", "approval_ids": [ids["approval_id"]]},
        f"POST {E}/backfills": {"evaluator": FREE, "since": "1h", "until": "2999-01-01", **terms},
        f"PUT {E}/budget": ROOMY,
        f"PUT {E}/budget/projects/{{project}}": ROOMY,
        f"POST {E}/draws/{{draw_id}}/label": answer,
        f"POST {E}/draws/{{draw_id}}/skip": {"note": "Synthetic."},
        f"POST {E}/evaluate": {"evaluator": JUDGED, "subject_kind": RUN, "subject_ref": run_id},
        f"POST {E}/evaluations/cancel": {**JUDGED, "job_id": ids["experiment_id"]},
        f"POST {E}/evaluators": new,
        f"POST {E}/evaluators/ensure": new,
        f"POST {E}/evaluators/{{evaluator_id}}/memory": {"version": 1, "subject_refs": [run_id]},
        f"POST {E}/evaluators/{{evaluator_id}}/versions": {"config": GROUNDED | {"pass_threshold": 0.5}},
        f"POST {E}/improvements": {"evaluator": JUDGED, "test_on_imported": True},
        f"POST {E}/improvements/estimate": {"evaluator": JUDGED, "test_on_imported": True},
        f"POST {E}/failure-kinds": {"evaluator": FAILING, "since": "1h", "sample": 5, "dry_run": True},
        f"POST {E}/failure-kinds/{{kinds_job_id}}/classifier": {"evaluator_id": "new-kinds"},
        f"POST {E}/failure-kinds/{{kinds_job_id}}/dataset": {"kind": 1, "dataset_id": "kind", "tags": ["a"]},
        f"POST {E}/labels": {"metric_name": name, "subject_ref": run_id, **answer},
        f"PUT {E}/monitors": MONITOR | {"min_count": 1, "where": {"release": "1"}},
        f"POST {E}/resume": {"skip_backlog": False},
        f"PUT {E}/sampling-rules": {"evaluator": FREE, "per_tick_limit": 5, **terms},
        f"POST {E}/trials": trial | {"against": FREE},
        f"POST {E}/trials/prompts": trial,
        "POST /checkup": {"wait_seconds": 1},
        "POST /configuration/apply": {"files": {"evaluators/applied.json": applied}},
        "POST /configuration/export": {"files": {"evaluators/applied.json": applied}},
        "PUT /content-policy": {
            kind: {"read": "allow", "judge_transfer": "allow"}
            for kind in ("model_transcript", "tool_arguments")
        },
        "POST /datasets/{dataset_id}/runs": {"run_ids": [run_id], "tags": ["new"]},
        "POST /datasets/{dataset_id}/runs/preview": {"run_ids": [run_id], "tags": ["new"]},
        "POST /datasets/{dataset_id}/items": {"items": [item(3)]},
        "POST /datasets/scratch": {"items": [item(3)]},
        "POST /experiments": experiment,
        "PUT /experiment-settings": {"keep_outputs": True},
        "POST /experiments/{experiment_id}/answers": {"answers": [right(0)]},
        "POST /experiments/{experiment_id}/simulated-turns": {
            "item_id": "item-1",
            "session_id": "s",
            "simulated_user": {"goal": "g"},
            "turns": [{"input": "question-1", "output": "a"}],
        },
        "POST /webhook-tests": {"webhook": None},
        "POST /keys": {"name": "new", "scopes": ["admin"]},
        "PUT /retention": {"content_retention_days": 3000, "span_retention_days": 4000},
        "POST /scores": {"run_id": run_id, "name": "thumbs", "value": True, "comment": "Good.", "id": "new"},
        "POST /score-links": {"run_id": run_id, "name": "stars", "values": [1, 2], "expires_in": "5m"},
    }
    return {route: {"json": body} for route, body in bodies.items()} | {
        f"POST {E}/labels/import": {"content": f"subject,metric,label\n{run_id},{name},pass\n"},
        "POST /datasets/{dataset_id}/versions": {"content": json_lines([item(2)])},
        "POST /traces/import": {"content": support_run().body()},
        "POST /files/dataset": {"content": json_lines([item(2)])},
        "POST /files/document": {"content": "kind: output_check"},
        f"GET {E}/variables": {"params": {"subject_ref": run_id}},
        f"GET {E}/evaluators/{{evaluator_id}}/versions/{{version}}/outcomes": {
            "params": {"outcome": "score:a"}
        },
        f"GET {E}/why": {"params": {**FREE, "since": "1h"}},
        f"GET {E}/why/runs": {"params": {**FREE, "since": "1h", "slice": "status=completed"}},
        "GET /run-questions": {"params": {"run_id": run_id}},
        "GET /moved-runs": {"params": {"from_session": "earlier"}},
        "GET /search": {"params": {"q": "order"}},
        "GET /run-groups": {"params": {"group_by": "service"}},
    }
