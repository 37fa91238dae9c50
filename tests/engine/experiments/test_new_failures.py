from xml.etree import ElementTree

import pytest

from engine.experiments.ci_formats import decision_junit, report_markdown
from engine.experiments.decision import decide
from engine.experiments.gate import Gate
from engine.experiments.report import build_report, report_from_json, report_json
from engine.experiments.scorecard import MissingScore
from tests.support.scorecards import decision_on, gate_of, listed, scorecard, scores

CRASH, DOWN = MissingScore.CRASHED, MissingScore.FAILED


def of_five(passes):
    return [1] * passes + [0] * (5 - passes)


def test_twelve_of_twelve_pass_and_four_broken_fail():
    perfect = decision_on([1] * 12, [1] * 12, max_new_failures=0)
    assert (perfect.verdict, perfect.findings[0].about, perfect.failing_items) == ("pass", "suite", ())
    values = [0, 0, 0, CRASH] + [1] * 8
    broken = decision_on(values, [1] * 12, max_new_failures=0)
    assert (broken.exit_code, listed(broken)) == (1, [(f"i{n}", "broken", 0, 1) for n in range(4)])
    assert "4 new failures (4 broken) in 12 items, and the gate allows 0." in broken.reason
    assert [decision_on(values, [1] * 12, max_new_failures=n).verdict for n in (3, 4)] == ["fail", "pass"]


def test_a_known_failure_is_not_new_and_a_repair_makes_up_for_no_other_item():
    known = decision_on([0, 1], [0, 1], max_new_failures=0)
    assert (known.verdict, "1 item failed in the baseline too" in known.findings[0].reason) == ("pass", True)
    assert decision_on([1, 0], [0, 1], max_new_failures=0).verdict == "fail"
    assert decision_on([CRASH, CRASH], [0, 0], max_new_failures=0).verdict == "fail"


@pytest.mark.parametrize("gap", [each for each in MissingScore if each is not CRASH])
def test_a_missing_outcome_passes_nothing_and_excuses_nothing(gap):
    assert decision_on([1, gap], [1, 0], max_new_failures=0).verdict == "inconclusive"
    assert decision_on([[1, 1], [1, gap]], [1, 1], max_new_failures=0).verdict == "inconclusive"
    assert decision_on([0, gap], [1, 1], max_new_failures=0).verdict == "fail"
    assert listed(decision_on([1, 0], [1, gap], max_new_failures=0)) == [("i1", "failing", 0, 1)]


def test_with_no_usable_baseline_every_failure_is_new():
    alone = decision_on([1, 0], max_new_failures=0)
    assert (alone.verdict, "every failure is new" in alone.reason) == ("fail", True)
    assert decision_on([1, 1], max_new_failures=0).verdict == "pass"
    assert decision_on([1, 0], [1, CRASH], max_new_failures=0).verdict == "fail"
    card = scorecard(scores([1, 0]))
    cancelled = card.model_copy(update={"unfinished": True})
    assert decide(gate_of(max_new_failures=0), card, cancelled).verdict == "fail"


@pytest.mark.parametrize(
    ("before", "now", "status", "verdict", "with_flaky_allowed"),
    [
        (5, 0, "broken", "fail", "fail"),
        (5, 1, "broken", "fail", "fail"),
        (5, 2, "broken", "fail", "fail"),
        (1, 0, "broken", "fail", "fail"),
        (5, 3, "flaky", "fail", "pass"),
        (4, 2, "flaky", "pass", "pass"),
        (1, 4, "flaky", "pass", "pass"),
    ],
)
def test_repetitions_tell_a_flaky_item_from_a_broken_one(before, now, status, verdict, with_flaky_allowed):
    for allow, expected in ((False, verdict), (True, with_flaky_allowed)):
        decision = decision_on([of_five(now)], [of_five(before)], max_new_failures=0, allow_flaky=allow)
        assert (decision.verdict, listed(decision)) == (expected, [("i0", status, now, 5)])


def test_a_criterion_has_new_failures_of_its_own():
    def card(cites):
        return scorecard(scores([1, 1]).model_copy(update={"criteria": {"cites": scores(cites).trials}}))

    decision = decide(gate_of(criterion="cites", max_new_failures=0), card([1, 0]), card([1, 1]))
    assert (decision.verdict, decision.failing_items[0].evaluator) == ("fail", "quality/cites")


def test_other_limits_name_their_items_too():
    assert listed(decision_on([1, 0.9, CRASH], floor=1)) == [("i1", "failing", 0, 1), ("i2", "failing", 0, 1)]
    assert listed(decision_on([5, 9], unit="ms", statistic="p100", ceiling=8)) == [("i1", "failing", 0, 1)]
    assert listed(decision_on([0, 0, 1], [1, 0, 1], max_regression=0.1)) == [("i0", "broken", 0, 1)]
    assert listed(decision_on([1] * 99 + [0], floor=0.5)) == []


def test_items_are_listed_once_worst_first_and_not_without_end():
    candidate, baseline = (scorecard(scores(each)) for each in ([[1, 0], [0, 0], [0, 0]], [1, 0, 1]))
    report = build_report(candidate, baseline, gate_of(floor=1, max_new_failures=0))
    assert listed(report.decision) == [("i2", "broken", 0, 2), ("i1", "failing", 0, 2), ("i0", "flaky", 1, 2)]
    assert report_from_json(report_json(report)) == report
    failing, flaky = report_markdown(report).split("### Flaky items")
    assert ("| `i2` | broken | 0 of 2 |" in failing, "| `i0` | flaky | 1 of 2 |" in flaky) == (True, True)
    assert "i2: broken, passed 0 of 2" in decision_junit(report.decision, "run")
    many = decision_on([0] * 80, max_new_failures=0)
    assert (len(many.failing_items), many.more_failing_items) == (50, 30)


def test_every_form_says_what_a_limit_is_about():
    report = build_report(scorecard(scores([1] * 12)), gate=gate_of(floor=0.8, max_new_failures=0))
    assert [each.about for each in report.decision.findings] == ["population", "suite"]
    assert "| max_new_failures 0 | this suite | pass |" in report_markdown(report)
    assert "This limit is about the population." in decision_junit(report.decision, "run")
    assert decision_on([1], floor=1).findings[0].about == "suite"
    assert "max_new_failures" not in decision_on([1], unit="ms", ceiling=5).reason


@pytest.mark.parametrize(
    ("choice", "code", "tag"),
    [
        (None, 3, "error"),
        ("pass", 0, "skipped"),
        (0, 0, "skipped"),
        ("fail", 1, "failure"),
        (78, 78, "error"),
    ],
)
def test_a_gate_says_what_an_inconclusive_verdict_exits_with(choice, code, tag):
    decision = decision_on([1] * 12, floor=0.8, on_inconclusive=choice)
    assert (decision.verdict, decision.exit_code) == ("inconclusive", code)
    assert ElementTree.fromstring(decision_junit(decision, "run"))[0][0][0].tag == tag
    assert decision_on([0] * 12, floor=0.8, on_inconclusive=choice).exit_code == 1


@pytest.mark.parametrize(
    ("values", "more"),
    [
        ([DOWN] * 12, {}),
        ([1] * 11 + [DOWN], {"max_new_failures": 0}),
        ([1] * 12, {"max_regression": 0.1}),
        ([1] * 12, {"max_regression": 0.1, "baseline": [CRASH] * 12}),
        ([1] * 11 + [CRASH], {"unit": "ms"}),
    ],
)
def test_missing_scores_or_a_missing_baseline_never_exit_with_0(values, more):
    decision = decision_on(values, floor=0.8, on_inconclusive="pass", **more)
    assert (decision.exit_code, "<error" in decision_junit(decision, "run")) == (3, True)


@pytest.mark.parametrize(
    ("requirement", "message"),
    [
        ({"max_new_failures": 0, "unit": "ms"}, "neither passes nor fails"),
        ({"max_new_failures": 0.5}, "integer"),
        ({"max_new_failures": -1}, "greater than or equal to 0"),
        ({"max_new_failures": 0, "choice": "a"}, "only a floor or a ceiling"),
        ({"floor": 1, "allow_flaky": True}, "what max_new_failures counts"),
        ({"floor": 1, "on_inconclusive": 2}, "means an error"),
        ({"floor": 1, "on_inconclusive": False}, "Use pass, fail"),
    ],
)
def test_a_gate_that_makes_no_sense_is_refused(requirement, message):
    with pytest.raises(ValueError, match=message):
        decision_on([1], **requirement)


def test_a_zero_survives_being_stored():
    gate = gate_of(max_new_failures=0, on_inconclusive=0)
    assert Gate.model_validate_json(gate.model_dump_json()) == gate


def test_an_agent_that_does_not_work_never_passes_on_known_failures_or_flakiness():
    assert decision_on([0, 0], [0, 0], max_new_failures=0, on_inconclusive="pass").exit_code == 3
    assert listed(decision_on([1, CRASH], [1, 0], max_new_failures=0)) == [("i1", "broken", 0, 1)]
    flaky = {"baseline": [1] * 12, "max_new_failures": 0, "allow_flaky": True, "on_inconclusive": "pass"}
    assert decision_on([[1, CRASH]] * 12, **flaky).exit_code == 3
    assert decision_on([[1, CRASH]] + [[1, 1]] * 11, **flaky).verdict == "pass"


def test_being_allowed_to_stop_early_never_turns_a_failure_into_exit_code_0():
    gate, card = gate_of("pass", floor=0.8, ceiling=0.99), scorecard(scores([1, 0] * 6))
    assert decide(gate, card).exit_code == 1
    assert decide(gate, card.model_copy(update={"shuffle_seed": "s"})).exit_code == 3
