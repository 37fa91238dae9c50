"""One project of a running Jurat, driven over HTTP and through the real command, as its users drive it."""

import json
from dataclasses import dataclass

import httpx2

from tests.support.forks import run_cold, run_forked
from tests.support.spans import PROTOBUF
from tests.support.waiting import until

RUN, STEP, SESSION = (f"SUBJECT_KIND_AGENT_{noun}" for noun in ("RUN", "STEP", "SESSION"))
ALLOWED = {"read": "allow", "judge_transfer": "allow"}
KINDS = {
    "check": "EVALUATOR_KIND_OUTPUT_CHECK",
    "expression": "EVALUATOR_KIND_EXPRESSION",
    "choices": "EVALUATOR_KIND_CLASSIFIER",
    "criteria": "EVALUATOR_KIND_LLM_JUDGE",
    "reference": "EVALUATOR_KIND_REFERENCE_TRAJECTORY",
    "reference_from": "EVALUATOR_KIND_REFERENCE_TRAJECTORY",
}

COMPLETED = {"assertions": [{"field": "run.status", "op": "equals", "value": "AGENT_RUN_STATUS_COMPLETED"}]}
GROUNDED = {
    "criteria": [{"name": "grounded", "description": "Every claim traces to a tool result."}],
    "evidence": ["run_summary", "model_transcript"],
}
WHOLE_RUN = {**GROUNDED, "template_version": 2}
INTENT = {
    "instructions": "What does the customer want?",
    "choices": [{"name": "refund", "description": "Money back."}, "delivery", "other"],
    "evidence": ["model_transcript"],
}
REFUND_WITHIN_TOTAL = {
    "expression": "tool_calls.filter(c, c.name == 'refund').all(r, "
    "tool_calls.exists(o, o.name == 'lookup_order' && r.arguments.amount <= o.result.total))"
}
GATED = {**GROUNDED, "allowed_tools": ["test__gated", "test__lookup"]}


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


class Jurat:
    """`get`, `post` and `put` expect success and give JSON. `request` and `evaluate` give the response."""

    def __init__(self, server, key, project=None):
        self.server, self.key, self.project = server, key, project
        self._made = 0

    async def request(self, method, path, headers=None, **options):
        """`path` is under /api/v1, unless it is one of OTLP's."""
        url = self.server.url + ("" if path.startswith("/v1/") else "/api/v1") + path
        headers = {"Authorization": f"Bearer {self.key}", **(headers or {})}
        return await self.server.http.request(method, url, headers=headers, **options)

    async def get(self, path, **params):
        return succeeded(await self.request("GET", path, params=params))

    async def items(self, path, **params):
        return (await self.get(path, limit=1000, **params))["items"]

    async def post(self, path, body=None):
        return succeeded(await self.request("POST", path, json=body))

    async def put(self, path, body):
        return succeeded(await self.request("PUT", path, json=body))

    async def with_scopes(self, *scopes, name="narrow"):
        made = await self.post("/keys", {"name": name, "scopes": scopes})
        return Jurat(self.server, made["key"], self.project)

    async def cli(self, *arguments, stdin="", cwd=None, cold=False, **env):
        """Runs `jurat` in a fork, or in a new interpreter if `cold` or if a PYTHON* variable is given."""
        run = run_cold if cold or any(name.startswith("PYTHON") for name in env) else run_forked
        env = {**self.server.env, "JURAT_URL": self.server.url, "JURAT_API_KEY": self.key, **env}
        code, out, err = await run(
            "cli.main", list(map(str, arguments)), env, cwd or self.server.folder, stdin.encode()
        )
        return Ran(code, out.decode(), err.decode())

    async def ingest(self, trace, spans=None):
        response = await self.request("POST", "/v1/traces", content=trace.body(spans), headers=PROTOBUF)
        assert response.status_code == 200, response.text
        return trace.run_id

    async def set_policy(self, **kinds):
        """Every cell is allowed, but for those given."""
        cells = {kind: ALLOWED | kinds.get(kind, {}) for kind in ("model_transcript", "tool_arguments")}
        await self.put("/content-policy", cells)

    async def set_budget(self, evaluations=1000, nanos=None):
        caps = {"daily_paid_evaluation_cap": evaluations, "daily_cost_cap_nanos": nanos}
        await self.put("/evaluation/budget", caps)

    async def allow_judging(self):
        await self.set_policy()
        await self.set_budget()
        return self

    async def budget(self):
        return await self.get("/evaluation/budget")

    async def evaluator(self, config, name=None, kind=None, **changes):
        """Creates one, and gives the reference to its version 1. The kind is told from the config."""
        self._made += 1
        kind = kind or next(
            (kind for key, kind in KINDS.items() if key in config), "EVALUATOR_KIND_DETERMINISTIC"
        )
        body = {"evaluator_id": name or f"evaluator-{self._made}", "kind": kind, "config": config | changes}
        await self.post("/evaluation/evaluators", body)
        return {"evaluator_id": body["evaluator_id"], "version": 1}

    async def evaluate(self, evaluator, subject_ref, kind=RUN, headers=None, **more):
        """`evaluator` is a reference, or a config to make a new evaluator of."""
        evaluator = evaluator if "evaluator_id" in evaluator else await self.evaluator(evaluator)
        body = {"evaluator": evaluator, "subject_kind": kind, "subject_ref": subject_ref, **more}
        return await self.request("POST", "/evaluation/evaluate", json=body, headers=headers)

    async def result(self, *arguments, **more):
        return succeeded(await self.evaluate(*arguments, **more))["result"]

    async def start(self, *arguments, **more):
        response = await self.evaluate(*arguments, headers={"Prefer": "respond-async"}, **more)
        assert response.status_code == 202, response.text
        return response.json()["evaluation_id"]

    async def score(self, run_id, name, value, **more):
        return await self.post("/scores", {"run_id": run_id, "name": name, "value": value, **more})

    async def run_ids(self, *where):
        return {run["run_id"] for run in await self.items("/runs", where=where)}

    async def evaluation(self, evaluation_id):
        return await self.get(f"/evaluation/evaluations/{evaluation_id}")

    async def ended(self, evaluation_id):
        async def finished():
            evaluation = await self.evaluation(evaluation_id)
            return evaluation["finished_at"] and evaluation

        return await until(finished)

    async def pending_approvals(self, count=1):
        """Waits for at least so many."""

        async def enough():
            found = await self.items("/evaluation/approvals", state="pending")
            return len(found) >= count and found

        return await until(enough)

    async def decide(self, approval, decision="approve", reason=None):
        path = f"/evaluation/approvals/{approval['approval_id']}/decision"
        return await self.request("POST", path, json={"decision": decision, "reason": reason})


def succeeded(response: httpx2.Response):
    assert response.status_code == 200, f"{response.status_code} {response.text}"
    return response.json()
