import json
from types import SimpleNamespace

import pytest

from engine.evaluations.outcomes import CriterionScore, Label, Scored, State, Unmeasured
from engine.evaluations.provenance import PolicyDecision, Provenance
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.choices import classified
from engine.evaluators.classifier import Choice
from engine.evaluators.judge import Selector
from engine.evaluators.kinds import EvaluatorKind
from engine.evaluators.versions import Definition, Version
from engine.failures.analysis import Analysis, Failure, how_many_to_read
from engine.failures.counts import Coverage, count_kinds, coverage_of
from engine.failures.notes import notes_on
from engine.failures.proposal import Proposal
from engine.failures.reading import ReadFailure, evidence_for, room_for, task_input
from engine.judge.entries import as_text
from engine.judge.prompt_templates.failure_kinds_v1 import TEMPLATE
from engine.policy import ContentKind
from tests.support.judges import judge, subject_of
from tests.support.spans import agent, chat, long_run, support_run, trace

BOTH, TRANSCRIPT = frozenset(ContentKind), frozenset({ContentKind.MODEL_TRANSCRIPT})
DEFINITION = Definition(EvaluatorKind.JUDGE, judge().model_dump(mode="json", exclude_none=True))
VERSION = Version("p", "grounded", 1, "grounded", "", DEFINITION, None)


def proposed(*kinds):
    listed = [{"name": name, "description": "What\nit is.", "examples": cited} for name, cited in kinds]
    reply = TEMPLATE.read_verdict(json.dumps({"kinds": listed}), judge())
    return reply and Proposal.model_validate_json(reply.document)


def failure(sent, seen=BOTH):
    criteria = (CriterionScore("grounded", 0.1, 1, "A REASON"),)
    outcome = Scored(0.1, Label.FAIL, "AN EXPLANATION", criteria=criteria)
    made = Provenance("", policy=PolicyDecision(tuple(seen)))
    return ReadFailure(SimpleNamespace(outcome=outcome, provenance=made), subject_of(sent))


def analysis(counted, total=100):
    read = tuple(Failure(evaluation_id="", subject_ref=f"read-{n}") for n in range(1, 6))
    terms = {"subject_kind": SubjectKind.RUN, "where": (), "since": None, "until": None, "erased": 0}
    return Analysis(**terms, total=total, read=read, counted=counted, classifier=DEFINITION)


def ended(outcome):
    reason = None if isinstance(outcome, Scored) else "It lacks a transcript."
    return SimpleNamespace(state=State(outcome.state), outcome=outcome, reason=reason)


def test_odd_and_repeated_names_become_distinct_choices():
    proposal = proposed(
        ("Invents a date", [1]),
        ("invents-a-date.", [2, 1]),
        ("Other", [3]),
        ("no_failure", [3]),
        ("???", [3]),
        ("7", [3]),
        (" --> \x1b[31m<b>loops\n\0forever\u202e ", [4]),
        ("long " * 100, [5]),
    )
    assert [(kind.name, kind.examples) for kind in proposal.kinds] == [
        ("Invents a date", (1, 2)),
        ("[31m b loops forever", (4,)),
        (("long " * 12).strip(), (5,)),
    ]
    assert {Choice(name=k.name, description=k.description).description for k in proposal.kinds} == {
        "What it is."
    }
    assert len(proposed(*((f"kind {n}", [1]) for n in range(50))).kinds) == 8


def test_a_reply_with_no_usable_name_is_unusable_but_one_with_no_kinds_is_an_answer():
    assert proposed(("other", [1]), ("", [2])) is None
    assert TEMPLATE.read_verdict('Here you are: {"kinds": []}', judge()) is None
    assert "found nothing" in notes_on(analysis(("a",)), proposed(), {})[0]


def test_examples_that_were_never_shown_are_dropped_and_so_is_a_kind_with_no_other():
    proposal = proposed(("real", [0, 2, 6, -1, 5]), ("imagined", [99]), ("bare", []))
    [real, *_] = kinds = count_kinds(analysis(()), proposal.grounded(5), {}, has_ended=True)
    assert [kind.name for kind in kinds] == ["real", "other", "no failure"]
    assert (real.examples, real.share) == (("read-2", "read-5"), None)
    examples, dropped, uncounted = notes_on(analysis((), total=5), proposal, {})
    assert (examples[-2:], dropped[-2:]) == ("4.", "2.") and "read them all" in uncounted


def test_an_unmeasured_failure_is_in_no_share_and_is_not_other():
    picks = ["loops"] * 3 + ["other", "no failure"]
    counted = {f"r{n}": ended(classified((pick,), "")) for n, pick in enumerate(picks)}
    counted["lost"] = ended(Unmeasured(("model_transcript",)))
    data, proposal = analysis((*counted, "waiting")), proposed(("loops", [1]), ("rude", [2]))
    loops, rude, other, _ = count_kinds(data, proposal.grounded(5), counted, has_ended=True)
    assert coverage_of(data, counted) == Coverage(7, 5, {"unmeasured": 1, "not_started": 1})
    # Clopper and Pearson's intervals for 3 and for 0 of 5.
    assert (loops.share.estimate, loops.share.low, loops.share.high) == pytest.approx(
        (0.6, 0.1466, 0.9473), abs=1e-4
    )
    assert (rude.share.estimate, rude.share.high) == pytest.approx((0, 0.5218), abs=1e-4)
    assert other.subjects == ("r3",)
    [note] = notes_on(data, proposal, counted)
    assert note.startswith("2 of the 7") and note.endswith("It lacks a transcript.")
    assert {kind.share for kind in count_kinds(data, proposal.grounded(5), counted, False)} == {None}


@pytest.mark.parametrize(
    ("total", "asked", "room", "read"),
    [(500, None, 200, 40), (30, None, 200, 15), (6, None, 200, 5), (30, 50, 200, 30), (500, 50, 7, 7)],
)
def test_half_of_the_failures_are_left_to_count_unless_more_are_asked_for(total, asked, room, read):
    assert how_many_to_read(total, asked, room) == read


@pytest.mark.parametrize("filler", ["Plain words. ", "配送日を作った。", '<"\\\n>'])
def test_the_input_fits_its_room_and_each_failure_keeps_its_explanation(filler):
    long = failure(long_run(20_000, filler=filler, results=8))
    for room, count in ((5000, room_for(VERSION, 5000)), (30_000, 3)):
        text = as_text(task_input(VERSION, [long] * count, BOTH, room))
        assert len(text.encode()) <= room and "<" not in text
        assert text.count("AN EXPLANATION") == count >= 3


def test_denied_tool_content_is_left_out_with_any_explanation_that_saw_it():
    sent = support_run(result="A TOOL'S RESULT")
    _, whole = task_input(VERSION, [failure(sent)], BOTH, 9000)
    assert set(whole.kinds) == BOTH and "TOOL'S RESULT" in as_text([whole]) and "A REASON" in as_text([whole])
    _, saw, blind = task_input(VERSION, [failure(sent), failure(sent, TRANSCRIPT)], TRANSCRIPT, 9000)
    assert set(saw.kinds) == set(blind.kinds) == TRANSCRIPT
    assert not any(word in as_text([saw]) for word in ("TOOL'S RESULT", "AN EXPLANATION", "A REASON"))
    assert "AN EXPLANATION" in as_text([blind])


def test_runs_with_no_text_are_sorted_by_their_steps():
    bare = subject_of(trace(agent(chat())))
    assert evidence_for([bare], BOTH) == (Selector.RUN_SUMMARY, Selector.STEP_SEQUENCE)
    assert Selector.MODEL_TRANSCRIPT in evidence_for([bare, subject_of(support_run())], BOTH)
