import json
from datetime import UTC, datetime

import pytest

from engine.datasets.items import Item
from engine.evaluations.outcomes import CANNOT_JUDGE, NO_BASELINE_ANSWER, ErrorType, Failed, Unmeasured
from engine.evaluations.provenance import Provenance
from engine.evaluations.reasons import reason_for
from engine.evaluations.subjects import Case, Subject, SubjectKind
from engine.evaluators.defaults import JudgeDefaults, ProfileModel, define
from engine.evaluators.kinds import EvaluatorKind, parse_config
from engine.judge.conversation import Conversation, Turn
from engine.judge.evidence import gather_evidence
from engine.judge.outcome import final_outcome
from engine.judge.prompt import build_prompt
from engine.judge.replies import UNUSABLE
from engine.pricing import Prices
from engine.text import canonical_json, digest
from engine.validation import AllInvalid
from tests.support.judges import denying, halted, reply, unsealed
from tests.support.spans import MODEL

ITEM = Item(id="1", input="Why?", expected_output="Because.")
DEFAULTS = JudgeDefaults({"default": ProfileModel(MODEL)}, Prices(), 300)


def conversation(*texts, new="new", old="old", policy=None, **config):
    written = parse_config(EvaluatorKind.PAIRWISE, config)
    judge = define(EvaluatorKind.PAIRWISE, written, DEFAULTS, {}, datetime(2026, 1, 1, tzinfo=UTC)).config
    subject = Subject(SubjectKind.DATASET_ITEM, case=Case(ITEM, new, baseline_output=old))
    prompt = build_prompt(judge, (), gather_evidence(subject, judge, policy or denying(), False))
    return Conversation(judge, prompt, tuple(Turn(n, reply(text), 0) for n, text in enumerate(texts, 1)), {})


def pick(better, status="scored"):
    return json.dumps({"explanation": "It is clearer.", "better": better, "status": status})


def asked(*texts, **more):
    [message] = conversation(*texts, **more).messages()
    return message.text


def test_the_second_call_swaps_the_answers_and_shows_nothing_of_the_first_or_of_which_is_the_baseline():
    first, second = asked(), asked(pick("A"))
    assert unsealed(first)["the_answers"] == [{"answer": "A", "text": "old"}, {"answer": "B", "text": "new"}]
    assert second == asked(new="old", old="new")
    assert "baseline" not in first + conversation().prompt.system


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        ("B", "A", "win"),
        ("a", " b", "loss"),
        ("tie", "Tie", "tie"),
        ("A", "A", "order_dependent"),
        ("B", "B", "order_dependent"),
        ("tie", "A", "order_dependent"),
    ],
)
def test_only_a_pick_that_survives_the_swap_counts(first, second, result):
    ended = conversation(pick(first), "I cannot say.", pick(second))
    outcome, provenance = final_outcome(ended, None, Provenance("sha256:0", "sha256:0"))
    assert (outcome.choices, outcome.score, provenance.evidence_cut) == ((result,), None, False)


@pytest.mark.parametrize("text", [pick("C"), pick(None), pick(["A"]), '{"status": "scored"}'])
def test_a_reply_with_no_offered_pick_is_unusable(text):
    assert conversation(text).actions[-1][1] == UNUSABLE


def test_a_judge_that_cannot_compare_in_the_first_order_is_not_asked_in_the_second():
    ended = conversation(pick("tie", status=CANNOT_JUDGE))
    assert (ended.actions[-1][1].status, ended.notes) == (CANNOT_JUDGE, [])


def test_it_never_judges_one_answer_alone_or_a_part_of_one():
    assert halted(conversation, old=None) == Unmeasured((NO_BASELINE_ANSWER,))
    assert halted(conversation, new=None) == Unmeasured(("output",))
    assert halted(conversation, new="x" * 3000, max_evidence_chars=2000) == Failed(ErrorType.CONTEXT_WINDOW)
    assert "both answers in one call" in reason_for(Failed(ErrorType.CONTEXT_WINDOW))
    assert halted(conversation, policy=denying("model_transcript")).state == "withheld"
    assert unsealed(asked(old=""))["the_answers"][0] == {"answer": "A", "text": ""}


@pytest.mark.parametrize(
    "config", [{"evidence": ["tool_calls"]}, {"allowed_tools": ["list_steps"]}, {"pass_threshold": 0.5}]
)
def test_a_judges_other_fields_are_refused(config):
    with pytest.raises(AllInvalid, match="reads an item and two answers"):
        conversation(**config)


def test_its_wording_never_changes():
    """Stored versions pin it."""
    prompt = conversation().prompt
    assert digest(canonical_json([prompt.system, prompt.message]))[:16] == "66f7f48fa6fe0c75"
