import pytest

from engine.experiments.ci_formats import decision_junit, report_markdown
from engine.experiments.decision import decide
from engine.experiments.gate_checks import check_parts
from engine.experiments.report import build_report
from tests.support.scorecards import gate_of, listed, suite

TAGS = {"a": ["refunds", "vip"], "b": ["refunds"], "c": ["status"]}
CASES = [("a", 1), ("b", 0), ("c", 1), ("d", 0)]


def verdicts(decision):
    return {each.tag: each.verdict for each in decision.findings}


def test_a_requirement_holds_for_each_named_tag_and_no_other_item():
    decision = decide(gate_of(floor=1, tags=["refunds", "status"]), suite(CASES, TAGS))
    assert verdicts(decision) == {"refunds": "fail", "status": "pass"}
    assert (listed(decision), decision.reason[:18]) == ([("i1", "failing", 0, 1)], "quality [refunds],")


def test_each_tag_covers_the_untagged_items_too_and_needs_no_names():
    gate, card = gate_of(floor=1, each_tag=True), suite(CASES, TAGS, tag_names=["refunds", "status", "vip"])
    expected = {"refunds": "fail", "status": "pass", "vip": "pass", "(no tag)": "fail"}
    assert verdicts(decide(gate, card)) == expected
    unnamed = verdicts(decide(gate, suite(CASES, TAGS)))
    assert sorted(v for tag, v in unnamed.items() if tag.startswith("sha256:")) == ["fail", "pass", "pass"]


def test_a_collapse_in_one_tag_fails_a_gate_that_the_whole_would_pass():
    cases = [(f"q{n}", 1) for n in range(300)]
    after = suite([(text, n >= 10) for n, (text, _) in enumerate(cases)], {f"q{n}": ["t"] for n in range(10)})
    assert decide(gate_of(max_regression=0.1), after, suite(cases)).verdict == "pass"
    assert decide(gate_of(max_regression=0.1, tags=["t"]), after, suite(cases)).verdict == "fail"


def test_tags_share_the_false_alarm_rate():
    names = list("abcdefghij")
    card = suite([("q", 1)] * 71 + [("q", 0)] * 29, {"q": names})
    assert decide(gate_of(floor=0.8, tags=["a"]), card).verdict == "fail"
    assert decide(gate_of(floor=0.8, tags=names), card).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("requirement", "tags", "message"),
    [
        ({"tags": ["refund"]}, TAGS, r"requirements\[0\].tags: No item has the tag 'refund'"),
        ({"each_tag": True}, {}, "No item has a tag"),
        ({"each_tag": True}, {"a": list(map(str, range(101)))}, "over 100 tags"),
        ({"each_tag": True, "tags": ["vip"]}, TAGS, "either this or each_tag"),
    ],
)
def test_a_tag_that_cannot_be_judged_is_an_error(requirement, tags, message):
    for check in (decide, check_parts):
        with pytest.raises(ValueError, match=message):
            check(gate_of(floor=0, **requirement), suite(CASES, tags))


def test_a_released_file_has_no_tags():
    with pytest.raises(ValueError, match="kept no tags"):
        decide(gate_of(floor=0, tags=["vip"]), suite(CASES, items={}))


def test_a_tag_stays_text():
    tag = "<b>|\x1b"
    report = build_report(suite([("a", 0)], {"a": [tag]}), gate=gate_of(floor=1, tags=[tag]))
    assert r"| `quality [<b>\|\x1b]` |" in report_markdown(report)
    assert r'classname="quality [&lt;b&gt;|\x1b]"' in decision_junit(report.decision, "run")
