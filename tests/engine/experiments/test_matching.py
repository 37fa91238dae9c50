import pytest

from engine.datasets.items import Item
from engine.experiments.ci_formats import report_markdown
from engine.experiments.comparison import ItemChanges, WorseItem, compare
from engine.experiments.decision import decide
from engine.experiments.gate_checks import check_baseline
from engine.experiments.item_digests import ItemDigests
from engine.experiments.matching import NotComparable
from engine.experiments.report import build_report
from engine.experiments.scorecard import read_scorecard, write_scorecard
from engine.files.problems import FileError
from tests.support.scorecards import gate_of, listed, suite

NOTHING_NEW, NO_WORSE = gate_of(max_new_failures=0), gate_of(max_regression=0.1)
HUNDRED = [(f"question {n}", 1) for n in range(100)]


def as_released(card):
    return card.model_copy(update={"items": {}})


def test_an_inserted_row_shifts_every_id_and_no_pair():
    before, after = suite([("a", 0), ("b", 1), ("c", 1)]), suite([("new", 1), ("a", 0), ("b", 1), ("c", 0)])
    report = build_report(after, before, NOTHING_NEW)
    assert report.comparison.items == ItemChanges(3, ("i0",), (), (), ())
    assert report.comparison.differences[0].worse_items == (WorseItem("i3", 1, 0, False, "i2"),)
    assert listed(report.decision) == [("i3", "broken", 0, 1)]


def test_an_added_or_changed_item_that_fails_is_new_even_if_it_is_flaky():
    before, after = suite([("a", 1), ("b", 0)]), suite([("a", [1, 1]), ("edited", [0, 0]), ("c", [1, 0])])
    report = build_report(after, before, gate_of(max_new_failures=1, allow_flaky=True))
    assert report.comparison.items == ItemChanges(1, ("i2",), ("i1",), (), ())
    assert listed(report.decision) == [("i1", "added", 0, 2), ("i2", "added", 1, 2)]
    assert report.decision.verdict == "fail"


def test_removed_items_are_named_and_those_that_failed_apart():
    report = build_report(suite([("a", 1)]), suite([("a", 1), ("b", 0), ("c", 1)]), NOTHING_NEW)
    assert report.comparison.items == ItemChanges(1, (), (), ("i1", "i2"), ("i1",))
    assert "but the dataset has lost 2 items" in report.decision.reason
    assert "| `i1` | removed while failing |\n| `i2` | removed |" in report_markdown(report)


def test_items_with_the_same_content_are_paired_one_to_one():
    before = suite([("a", 1), ("a", 0)])
    assert decide(NOTHING_NEW, before, before).verdict == "pass"
    after = suite([("a", 1), ("a", 0), ("a", 0)])
    assert listed(decide(NOTHING_NEW, after, before)) == [("i2", "added", 0, 1)]


def test_another_history_is_another_item_under_the_same_dataset_digest():
    before = suite([("Refund it", 0)])
    item = Item(id="i0", input="Refund it", history=[{"role": "user", "content": "Order 7 broke"}])
    after = suite([("Refund it", 0)], items={"i0": ItemDigests.of(item)}, conversation_digest="sha256:turns")
    assert listed(decide(NOTHING_NEW, after, before)) == [("i0", "added", 0, 1)]
    report = build_report(after, as_released(before), NOTHING_NEW)
    assert (report.decision.verdict, report.comparison.history_unknown) == ("fail", True)


@pytest.mark.parametrize(("added", "exit_code"), [(1, 0), (100, 0), (101, 3)])
def test_a_regression_limit_needs_half_of_the_items_in_the_baseline(added, exit_code):
    after = suite([(f"new {n}", 1) for n in range(added)] + HUNDRED)
    gate = gate_of(max_regression=0.1, min_coverage=0.01, on_inconclusive="pass")
    assert decide(gate, after, suite(HUNDRED)).exit_code == exit_code
    assert decide(NO_WORSE, after, suite(HUNDRED)).exit_code == exit_code


def test_an_unrelated_baseline_passes_no_regression_limit_and_excuses_no_failure():
    before, after = suite([("other", 0)] * 101), suite([("a", 0), *HUNDRED])
    assert "has only 0 of these 101 items" in decide(NO_WORSE, after, before).reason
    assert decide(NOTHING_NEW, after, before).verdict == "fail"
    check_baseline(NOTHING_NEW, before, after)
    with pytest.raises(NotComparable, match="needs half"):
        check_baseline(NO_WORSE, before, after)


def test_a_released_file_fits_only_its_own_dataset_version():
    old = as_released(suite(HUNDRED))
    assert decide(NO_WORSE, suite(HUNDRED), old).verdict == "pass"
    with pytest.raises(NotComparable, match="baseline's file is from a release that kept no digests"):
        compare(old, suite([*HUNDRED, ("new", 1)]))
    with pytest.raises(NotComparable, match="candidate's file"):
        compare(suite([*HUNDRED, ("new", 1)]), old)


def test_metadata_has_changed_only_if_a_shared_items_has():
    def card(*topics):
        items = [Item(id=f"i{n}", input=n, metadata={"topic": topic}) for n, topic in enumerate(topics)]
        digests = {item.id: ItemDigests.of(item) for item in items}
        return suite([(n, 1) for n in topics], items=digests, metadata_digest="".join(topics))

    assert [compare(card("a"), card(first, "b")).metadata_changed for first in "az"] == [False, True]


def test_a_file_keeps_the_digests_and_no_text():
    card = suite([("secret question", 1), ("b", 0)], {"secret question": ["secret tag"]})
    data = write_scorecard(card)
    assert (read_scorecard(data), b"secret" in data) == (card, False)
    with pytest.raises(FileError, match="must list all 2 items"):
        read_scorecard(data.replace(b'"i1": {', b'"i9": {'))


def test_a_baseline_whose_users_another_simulator_played_is_refused():
    old, new = (suite(HUNDRED, simulator_digest=name) for name in "ab")
    assert compare(old, old).differences
    with pytest.raises(NotComparable, match="played by the simulator"):
        compare(old, new)


def test_rows_that_differ_only_in_metadata_are_followed_when_they_swap_places():
    def card(values, wanted):
        items = [Item(id=f"i{n}", input="Refund it.", metadata={"want": w}) for n, w in enumerate(wanted)]
        return suite(
            [("a", value) for value in values], items={each.id: ItemDigests.of(each) for each in items}
        )

    decision = decide(NOTHING_NEW, card([1, 0], ["allow", "deny"]), card([1, 0], ["deny", "allow"]))
    assert listed(decision) == [("i1", "broken", 0, 1)]


def test_the_verdict_says_when_items_have_left_a_gated_tag():
    before = suite([("a", 1), ("b", 1)], tags={"a": ["refunds"], "b": ["refunds"]})
    after = suite([("a", 1), ("b", 0)], tags={"a": ["refunds"], "b": ["Refunds"]})
    decision = decide(gate_of(max_new_failures=0, tags=["refunds"]), after, before)
    assert decision.note == "1 item lost a gated tag since the baseline"
