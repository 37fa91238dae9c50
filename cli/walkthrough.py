"""The steps and the output of `jurat demo`. It uses the same HTTP API as any client."""

from cli import trace_files
from cli.evaluation_output import result_text
from cli.files import read_document
from cli.output import print_fields, print_table, say
from cli.references import version_name
from cli.why_output import print_why
from engine.money import dollars
from jurat.client import Api, Json
from jurat.errors import JuratError
from jurat.text import call_text
from server.demo import releases
from server.demo.server import BUNDLED, TRACES, WAIT_SECONDS, DemoServer, evaluate, wait_for

MONEY_CAP_NANOS = 10**9

_EVALUATORS = ("reliability", "tool_order", "grounded", "order_verified")
_ALLOWED = {"read": "allow", "judge_transfer": "allow"}


def walk_through(demo: DemoServer) -> dict[str, str]:
    """Runs the demo's steps. Returns the runs' ids by their traces' names."""
    runs = _set_up(demo)
    first = runs[TRACES[0]]
    _refusal(demo, first)
    _heading("3. Score the runs with assertions, a trajectory and a judge")
    answers = [evaluate(demo, name, run_id) for run_id in runs.values() for name in _EVALUATORS[:3]]
    say(f"{sum('result' in answer for answer in answers)} of {len(answers)} evaluations ended with a score.")
    _approval(demo, first)
    runs |= _wrong_argument(demo)
    _summary(demo, {run_id: name for name, run_id in runs.items()})
    return runs


def explain_drop(demo: DemoServer) -> releases.Releases:
    _heading("6. See quality drop, and ask why")
    api, sent = demo.api, releases.send_both(demo)
    count = releases.RUNS_PER_RELEASE
    say(f"The demo copied its traces as two releases of {count} runs, and dated the first 90 minutes back.")
    reliability = {"evaluator_id": "reliability", "version": 1}
    backfill = api.post("/evaluation/backfills", {"evaluator": reliability, "sampling_rate": 1})
    wait_for(lambda: api.get(f"/evaluation/backfills/{backfill['backfill_id']}")["finished_at"])
    say("$ jurat why reliability@1 --since 1h")
    print_why(api.get("/evaluation/why", **reliability, since="1h"), with_commands=False)
    return sent


def _set_up(demo: DemoServer) -> dict[str, str]:
    api = demo.api
    if demo.scripted:
        say(
            "Neither ANTHROPIC_API_KEY nor OPENAI_API_KEY is set, so the judge is a scripted stand-in.",
            "yellow",
        )
        say("No model reads these runs, and the judges' scores below mean nothing.", "yellow")
    else:
        say(f"The judge is a real model, under a money cap of {dollars(MONEY_CAP_NANOS)}.", "yellow")
    _heading("1. Import traces that real agent libraries exported")
    runs = {}
    for name in TRACES:
        [runs[name]] = trace_files.import_all(api, [BUNDLED / f"traces/{name}.pb"]).run_ids
    print_table(
        [{"trace": name, **api.get(f"/runs/{run_id}")} for name, run_id in runs.items()],
        {
            "TRACE": "trace",
            "STATUS": lambda run: run["status"].rpartition("_")[2].lower(),
            "STEPS": "step_count",
            "ERRORS": "error_steps",
            "TOKENS IN": "input_tokens",
            "COST": lambda run: dollars(run["cost_nanos"]),
        },
    )
    for name in _EVALUATORS:
        # Writing a judge that has tools starts their server, which is slow on a busy machine.
        document = read_document(BUNDLED / f"examples/{name}.yaml")
        api.request("POST", "/evaluation/evaluators", json=document, timeout=WAIT_SECONDS)
    api.put("/evaluation/budget", {"daily_paid_evaluation_cap": 200, "daily_cost_cap_nanos": MONEY_CAP_NANOS})
    return runs


def _refusal(demo: DemoServer, run_id: str) -> None:
    _heading("2. Ask a judge while the content policy keeps transcripts from it")
    demo.api.put("/content-policy", {"model_transcript": {"read": "allow", "judge_transfer": "deny"}})
    problem = evaluate(demo, "grounded", run_id)
    say(f"{problem['status']} {problem['detail']}")
    say(f"Charged for it: {demo.api.get('/evaluation/budget')['consumed_today']}. The demo now allows it.")
    demo.api.put("/content-policy", {"model_transcript": _ALLOWED, "tool_arguments": _ALLOWED})


def _approval(demo: DemoServer, run_id: str) -> None:
    _heading("4. Let a judge check the order system, through a tool that needs approval")
    api, answer = demo.api, evaluate(demo, "order_verified", run_id)
    if answer.get("state") != "awaiting_approval":
        say("The judge did not ask for its tool, so there was nothing to approve.")
        return
    path, restarted = f"/evaluation/evaluations/{answer['evaluation_id']}", False
    while pending := _pending(api):
        for approval in pending:
            say(f"The judge stopped, to ask for {call_text(approval)}")
            if not restarted:
                demo.stop_worker()
                demo.start_worker()
                say("The worker was restarted. The wait is kept by Temporal, not by a process.")
                restarted = True
            decision = {"decision": "approve", "reason": "Approved by the demo."}
            api.post(f"/evaluation/approvals/{approval['approval_id']}/decision", decision)
            say("The call was approved.")
        wait_for(lambda: api.get(path)["finished_at"] or _pending(api))
    if (evaluation := api.get(path))["state"] == "failed":
        raise JuratError(evaluation["reason"])
    say(f"The verdict arrived: {_outcome(evaluation)}.")


def _wrong_argument(demo: DemoServer) -> dict[str, str]:
    """Returns the ids of the two runs that it adds, by name."""
    _heading("5. Catch a wrong tool argument with an expression, and no model")
    api, document = demo.api, read_document(BUNDLED / "examples/refund_within_total.yaml")
    say(api.post("/evaluation/evaluators", document)["version"]["config"]["expression"])
    runs = {}
    for run_id in sorted(trace_files.import_all(api, [BUNDLED / "examples/refunds.json"]).run_ids):
        lookup, refund = api.get("/evaluation/variables", subject_ref=run_id)["variables"]["tool_calls"]
        amount, total = refund["arguments"]["amount"], lookup["result"]["total"]
        result = evaluate(demo, "refund_within_total", run_id)["result"]
        say(f"A made-up run refunds {amount:.2f} on an order of {total:.2f}: {result['label']}.")
        runs[f"refund-of-{amount:g}"] = run_id
    return runs


def _pending(api: Api) -> list[Json]:
    return list(api.items("/evaluation/approvals", state="pending"))


def _summary(demo: DemoServer, names: dict[str, str]) -> None:
    _heading("Results")
    rows = sorted(demo.api.items("/evaluation/evaluations"), key=lambda row: row["started_at"])
    print_table(
        sorted(rows, key=lambda row: list(names).index(row["run_id"])),
        {
            "TRACE": lambda row: names[row["run_id"]],
            "EVALUATOR": version_name,
            "RESULT": _outcome,
            "MODEL": lambda row: row["provenance"]["model"],
        },
    )
    budget = demo.api.get("/evaluation/budget")
    cost = f"{dollars(budget['cost_today_nanos'])} of {dollars(budget['daily_cost_cap_nanos'])}"
    say("")
    print_fields(
        {
            "Judged evaluations": budget["consumed_today"],
            "Their cost": f"{cost} (priced, but not spent)" if demo.scripted else cost,
        }
    )


def _outcome(evaluation: Json) -> str:
    result = evaluation["result"]
    return result_text(result) if result else str(evaluation["state"])


def _heading(text: str) -> None:
    say(f"\n{text}", "bold")
