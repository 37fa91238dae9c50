"""What evaluators and simulators are given of a conversation, with no server."""

import json

import pytest
from pydantic import TypeAdapter, ValidationError

from engine.datasets.items import Item
from engine.evaluations.item_subjects import item_subject, whole_trace
from engine.evaluations.outcomes import SIMULATOR, Label, Unmeasured, Withheld
from engine.evaluations.reasons import reason_for
from engine.evaluations.simulator_faults import CAUSES
from engine.evaluations.subjects import Case, Subject, SubjectKind
from engine.evaluators.kinds import EvaluatorKind, parse_config
from engine.evaluators.scoring import Reading, score_each
from engine.evaluators.simulator import ResolvedSimulator
from engine.experiments.answers import NewAnswer
from engine.experiments.turns import ItemTurn
from engine.judge.evidence import gather_evidence
from engine.judge.prompt import build_prompt
from engine.judge.user_message import UserMessage
from engine.traces.content import RunContent
from engine.validation import AllInvalid
from tests.support.judges import denying, halted, prompt_of, unsealed
from tests.support.spans import agent, chat, span, tool, trace
from tests.support.subjects import assertion, score

HISTORY = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Hello."},
    {"role": "tool", "content": "card 4242"},
    {"role": "assistant", "content": "Good day."},
]
ITEM = Item(
    id="a",
    input="q1",
    expected_output="the secret answer",
    history=HISTORY,
    recorded_tool_calls=[{"name": "lookup", "result": "card 5555"}],
    follow_ups=["q2"],
    simulated_user={"goal": "Get money back.", "persona": "Curt."},
)
CASE = Case(ITEM, "a3", tuple(ItemTurn(input=f"q{n}", output=f"a{n}") for n in (1, 2, 3)))
SMALL = "tool_calls.all(c, c.arguments.amount <= 100)"
SIMULATOR_CONFIG = ResolvedSimulator(
    model="m",
    template_version=1,
    max_input_tokens=9,
    max_output_tokens=9,
    max_cost_nanos=9,
    timeout_seconds=9,
)


def turn(number, *steps, **more):
    return trace(agent(*steps, chat(question=f"q{number}", answer=f"a{number}"), **more))


def refund(amount):
    return tool("refund", arguments={"amount": amount}, result="done")


def conversation(*traces, as_session=False):
    runs = whole_trace([each and each.run() for each in traces])
    return item_subject("e/a/1", CASE, runs, [each.content() for each in traces if runs], as_session)


def outcome(expression, subject, policy=None):
    config = parse_config(EvaluatorKind.EXPRESSION, {"expression": expression})
    return score_each(config, policy or denying(), [Reading(subject)])[0][0]


def test_a_run_evaluator_reads_every_turn():
    subject = conversation(turn(1, refund(5)), turn(2, refund(900), error="boom"), turn(3))
    assert outcome(SMALL, subject).label is Label.FAIL
    assert outcome(SMALL, conversation(turn(1), turn(2, refund(90)), turn(3))).label is Label.PASS
    assert score(subject, assertions=[assertion("run.status", "equals", "failed")]).label is Label.PASS
    assert score(subject, assertions=[assertion("run.tool_calls", "lte", 1)]).label is Label.FAIL
    assert score(subject, measurement="run.duration_ms").score == 80
    path = {"step_key": "tool_name", "match": "exact", "reference": ["refund", "refund"]}
    assert score(subject, EvaluatorKind.TRAJECTORY, **path).label is Label.PASS
    assert "900" in prompt_of(subject, evidence=["tool_calls"]).message


@pytest.mark.parametrize("second", [None, trace(span("POST /ask"))], ids=["missing", "no steps"])
def test_one_turn_without_a_trace_passes_no_check_of_tools(second):
    subject = conversation(turn(1), second, turn(3), as_session=True)
    assert isinstance(outcome(SMALL, subject), Unmeasured)
    no_refund = [assertion("steps.tool_names", "not_contains", "refund")]
    assert isinstance(score(subject, assertions=no_refund), Unmeasured)
    judged = {"evidence": ["session_transcript"], "template_version": 2}
    assert halted(prompt_of, subject, **judged).missing[0] == "trace"
    assert '"a2"' in prompt_of(subject, needs_trace=False, **judged).message


def test_a_turn_whose_calls_were_not_recorded_or_were_erased_is_not_passed_over():
    subject = conversation(turn(1, refund(5)), turn(2, tool("refund")), turn(3))
    assert isinstance(outcome(SMALL, subject), Unmeasured)
    assert halted(prompt_of, subject, evidence=["tool_calls"]) == Unmeasured(("tool_calls",))
    traces = [turn(1), turn(2)]
    contents = [RunContent(erased=True), traces[1].content()]
    erased = item_subject("e/a/1", Case(ITEM, None), [each.run() for each in traces], contents)
    assert outcome(SMALL, erased) == Unmeasured(("content_erased",))


@pytest.mark.parametrize("template_version", [1, 2])
@pytest.mark.parametrize("selector", ["model_transcript", "session_transcript", "tool_calls"])
def test_a_judge_needs_the_evidence_of_every_turn(selector, template_version):
    def judged(*traces, **more):
        subject = conversation(*traces, as_session=selector == "session_transcript")
        stored = TypeAdapter(Subject).dump_json(subject)  # A judge reads its stored copy.
        subject = TypeAdapter(Subject).validate_json(stored)
        return prompt_of(subject, evidence=[selector], template_version=template_version, **more)

    no_content = trace(agent(tool("refund"), chat()))
    assert halted(judged, no_content, turn(2), turn(3)) == Unmeasured((selector,))
    assert halted(judged, turn(1, tool("refund")), turn(2, refund(5)), turn(3)) == Unmeasured((selector,))
    assert halted(judged, turn(1), None, turn(3, refund(5))) == Unmeasured(("trace", selector))
    assert "900" in judged(turn(1, refund(900)), turn(2), turn(3)).message
    if template_version == 2:
        assert '"a2"' in judged(no_content, turn(2), turn(3), needs_trace=False).message


def test_an_item_of_one_turn_needs_its_trace_for_a_judge_of_sessions_on_template_1():
    subject = item_subject("e/a/1", Case(Item(id="a", input="q"), "a1"), [], as_session=True)
    assert halted(prompt_of, subject, evidence=["session_transcript"]).missing[0] == "trace"
    assert '"a1"' in prompt_of(subject, evidence=["model_transcript"]).message


@pytest.mark.parametrize("second", [turn(2), None], ids=["traced", "recorded"])
def test_messages_hold_the_history_and_every_turn(second):
    subject = conversation(turn(1), second, turn(3))
    own = "messages.filter(m, !m.earlier_turn).map(m, m.text) == ['q1', 'a1', 'q2', 'a2', 'q3', 'a3']"
    before = "messages.filter(m, m.earlier_turn).map(m, m.text) == ['Be brief.', 'Hello.', 'Good day.']"
    assert outcome(f"{own} && {before} && answer == 'a3'", subject).label is Label.PASS


def test_an_items_tool_content_follows_the_policy():
    subject, denied = conversation(turn(1), turn(2), turn(3)), denying("tool_arguments")
    for reads in (
        "item.recorded_tool_calls[0].result == 'card 5555'",
        "item.history[2].content == 'card 4242'",
    ):
        assert outcome(reads, subject).label is Label.PASS
        assert isinstance(outcome(reads, subject, denied), Unmeasured)
    assert outcome("item.simulated_user.goal.contains('money')", subject, denied).label is Label.PASS
    shown = prompt_of(subject, denied).message
    assert "card" not in shown
    assert all(text in shown for text in ("Good day.", "Get money back.", "in all of its turns"))
    assert "card 4242" in prompt_of(subject).message


def test_a_simulator_is_shown_only_what_a_user_would_know():
    subject = Subject(SubjectKind.TURN, case=CASE)
    prompt = build_prompt(SIMULATOR_CONFIG, (), gather_evidence(subject, SIMULATOR_CONFIG, denying(), False))
    shown = {
        name: [e["text"] for e in each] for name, each in unsealed(prompt.message, "conversation").items()
    }
    dialogue = ["Hello.", "Good day.", "q1", "a1", "q2", "a2", "q3", "a3"]
    assert shown == {"part": ["Get money back.", "Curt."], "dialogue": dialogue}
    # Stored versions pin the wording. New wording is a new template.
    assert prompt.digest == "sha256:d090b7e00c9bb998da489f05dcca72392def9490fb0e01783f01e049c55fcc05"
    refused = halted(gather_evidence, subject, SIMULATOR_CONFIG, denying("model_transcript"), False)
    assert isinstance(refused, Withheld)


@pytest.mark.parametrize(
    ("action", "message", "read"),
    [
        ("speak", " Yes. ", ("scored", "Yes.")),
        ("goal_unreachable", "", ("scored", "")),
        ("cannot_play", "", ("cannot_judge", "")),
        ("speak", " ", None),
        ("speak", "x" * 8001, None),
        ("goal_met", "Yes, go ahead.", ("scored", "Yes, go ahead.")),
        ("goal_met", None, ("scored", "")),
        ("speak", "Thanks, bye!", ("scored", "Thanks, bye!")),
        ("speak", None, None),
        ("dance", "", None),
    ],
    ids=range(10),
)
def test_a_simulators_reply_is_a_message_or_an_end_and_never_both(action, message, read):
    parsed = UserMessage.parse(json.dumps({"action": action, "message": message}), SIMULATOR_CONFIG)
    assert (parsed and (parsed.status, parsed.message)) == read


def test_a_simulator_has_no_rubric_or_tools():
    with pytest.raises(AllInvalid, match="judges nothing"):
        parse_config(EvaluatorKind.SIMULATED_USER, {"allowed_tools": ["search_run"]})


def test_every_fault_has_a_reason_that_names_the_simulator():
    for cause in CAUSES:
        assert reason_for(Unmeasured((SIMULATOR, cause))).startswith(f"The simulator failed ({cause})")


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"turns": [{"input": "q", "output": "b"}]}, "last turn"),
        ({"turns": [{"input": "q", "output": "x" * 600_000}] * 2}, "over the limit"),
        ({"turns": [{"input": "q", "output": "a", "run_id": "a" * 32}] * 2}, "same run_id"),
        ({"simulator_fault": "any text"}, "simulator's route"),
    ],
)
def test_bad_turns_are_refused(fields, said):
    with pytest.raises(ValidationError, match=said):
        NewAnswer(item_id="a", output="a", **fields)
