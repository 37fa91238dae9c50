import pytest

from benchmarks.simulations.why import SCENARIOS, simulate
from engine.why.explain import explain
from engine.why.findings import Outcome
from engine.why.results import CRITERION, EVIDENCE_CUT, JUDGE_MODEL, Result, Results

BEFORE, AFTER = False, True


def results(*groups, **more):
    """Each group is a side, how many pass, how many fail, and the values that they all have."""
    built = Results([], **more)
    for later, passes, fails, values in groups:
        start = len(built.rows)
        built.rows += [
            Result(later, float(n < passes), run_id=f"run-{start + n}") for n in range(passes + fails)
        ]
        for attribute, value in values.items():
            built.add(attribute, value, range(start, len(built.rows)))
    return built


def named(findings):
    return [f"{each.kind} {each.name}={each.value}" for each in findings]


def one_slice_fell(name="service", passes=50):
    a, b = {name: "a"}, {name: "b"}
    return results(
        (BEFORE, 90, 10, a), (BEFORE, 360, 40, b), (AFTER, passes, 100 - passes, a), (AFTER, 360, 40, b)
    )


def test_a_slice_that_fell_is_named_alone_with_failing_examples():
    table = one_slice_fell()
    [finding] = (answer := explain(table)).slices
    assert answer.summary == "The pass rate fell from 90.0% to 82.0%, and it fell most with service=a."
    assert (finding.before.mean, finding.after.mean, finding.effect) == (0.9, 0.5, pytest.approx(-0.08))
    assert [row.value for row in table.rows if row.run_id in finding.example_run_ids] == [0, 0, 0]


def test_a_rise_is_explained_too():
    table = one_slice_fell()
    table.rows = [row._replace(later=not row.later) for row in table.rows]
    assert explain(table).summary.endswith("rose from 82.0% to 90.0%, and it rose most with service=a.")


def test_traffic_that_moved_is_not_called_a_fall():
    hard, easy = {"service": "hard"}, {"service": "easy"}
    table = results(
        (BEFORE, 50, 50, hard), (BEFORE, 360, 40, easy), (AFTER, 200, 200, hard), (AFTER, 90, 10, easy)
    )
    answer = explain(table)
    assert (named(answer.slices), answer.notes) == (["traffic service=hard"], [])


def test_a_slice_that_grew_and_fell_is_not_put_down_to_traffic():
    a, b = {"service": "a"}, {"service": "b"}
    table = results((BEFORE, 27, 3, a), (BEFORE, 270, 30, b), (AFTER, 120, 80, a), (AFTER, 117, 13, b))
    for number in range(100):
        table.add(f"noise-{number}", "x", range(number % 7, len(table.rows), 7))
    [finding] = explain(table).slices
    assert (finding.kind, finding.value) == ("changed", "a")
    assert "It also went from 9.1% to 60.6% of runs." in finding.sentence


@pytest.mark.parametrize(("passes", "expected"), [(60, ["replaced release=2"]), (88, [])])
def test_a_whole_new_release_is_named_only_if_the_figure_moved(passes, expected):
    answer = explain(
        results((BEFORE, 90, 10, {"release": "1"}), (AFTER, passes, 100 - passes, {"release": "2"}))
    )
    assert named(answer.slices) == expected
    assert all("cannot be told from anything else" in each.sentence for each in answer.slices)


def test_failed_runs_and_tool_errors_that_restate_the_score_do_not_hide_the_cause():
    table = one_slice_fell(passes=30)
    failing = [at for at, row in enumerate(table.rows) if not row.value]
    table.add("status", "failed", failing)
    table.add("step:tool_error", "lookup", failing)
    answer = explain(table)
    assert named(answer.slices) == ["changed service=a", "traffic tool_error=lookup"]
    assert answer.slices[0].overlaps == ["status=failed"]


def test_a_new_tool_error_does_not_hide_the_release_that_brought_it():
    old, new = {"release": "1"}, {"release": "2"}
    broken = new | {"step:tool_error": "lookup"}
    table = results((BEFORE, 400, 0, old), (AFTER, 200, 0, old), (AFTER, 140, 0, new), (AFTER, 0, 60, broken))
    assert named(explain(table).slices) == ["new tool_error=lookup", "new release=2"]


@pytest.mark.parametrize(("attribute", "kind"), [(JUDGE_MODEL, "judge"), (EVIDENCE_CUT, "evidence_cut")])
def test_a_change_in_scoring_is_not_blamed_on_the_runs_that_it_touched(attribute, kind):
    touched = {attribute: "x", "region": "eu"}
    answer = explain(results((BEFORE, 180, 20, {}), (AFTER, 90, 10, {}), (AFTER, 40, 60, touched)))
    assert (answer.slices, [each.kind for each in answer.scoring]) == ([], [kind])
    assert "may not be comparable" in answer.summary


def test_lost_coverage_and_thinner_sampling_are_told_and_count_as_no_fail():
    table = results((BEFORE, 90, 10, {}), (AFTER, 45, 5, {}), arrived=(100, 1000))
    table.rows += [Result(AFTER, None, state="withheld")] * 50
    answer = explain(table)
    assert named(answer.scoring) == ["coverage coverage=withheld", "coverage coverage=sampling"]
    assert (answer.outcome, answer.after.mean) == (Outcome.NO_CHANGE, 0.9)


def test_a_classifier_is_tried_only_on_the_runs_that_it_classified():
    kind = {"result:kind": "rude"}
    table = results((BEFORE, 90, 0, {}), (BEFORE, 0, 10, kind), (AFTER, 50, 0, {}), (AFTER, 0, 50, kind))
    table.known["result:kind"] = [at for at, row in enumerate(table.rows) if not row.value]
    assert explain(table).outcome is Outcome.UNEXPLAINED


def test_an_attribute_that_was_only_just_declared_explains_nothing():
    answer = explain(
        results((BEFORE, 160, 40, {}), (AFTER, 99, 1, {"plan": "a"}), (AFTER, 59, 41, {"plan": "b"}))
    )
    assert (answer.slices, answer.notes) == ([], ["plan was not tried, as no earlier result has it."])


@pytest.mark.parametrize(("both", "expected"), [(False, ["criterion criterion=tone"]), (True, [])])
def test_a_criterion_is_named_unless_all_fell_alike(both, expected):
    table = results((BEFORE, 100, 0, {}), (AFTER, 60, 0, {}), (AFTER, 0, 40, {CRITERION: "tone"}))
    table.add(CRITERION, "facts", range(160, 200) if both else ())
    assert named(explain(table).slices) == expected


@pytest.mark.parametrize(("before", "after"), [(0, 0), (0, 50), (50, 0), (4, 50)])
def test_too_few_results_give_no_finding(before, after):
    answer = explain(results((BEFORE, before, 0, {"release": "1"}), (AFTER, 0, after, {"release": "2"})))
    assert (answer.outcome, answer.slices) == (Outcome.TOO_LITTLE_DATA, [])


def test_one_bad_session_is_not_a_fall_but_a_key_that_every_run_has_is_no_session():
    table = results((BEFORE, 200, 0, {}), (AFTER, 160, 0, {}), (AFTER, 0, 40, {"region": "eu"}))
    rows = table.rows
    table.rows = [row if row.value else row._replace(cluster="one") for row in rows]
    assert (answer := explain(table)).outcome is Outcome.NO_CHANGE
    assert "has 40 of the results" in answer.notes[0]
    assert answer.notes[0].endswith("Without it, the pass rate stayed at 100.0%.")
    table.rows = [row._replace(cluster="all") for row in rows]
    assert named(explain(table).slices) == ["new region=eu"]


def with_a_burst(**of_burst):
    """Nothing changed, except that 120 results came from one source and failed."""
    eu, us = {"region": "eu"}, {"region": "us"}
    steady = [(side, 135, 15, region) for side in (BEFORE, AFTER) for region in (eu, us)]
    return results(*steady, (AFTER, 0, 120, eu | of_burst))


@pytest.mark.parametrize(("attribute", "name"), [("user_id", "user"), ("session_key", "session")])
def test_one_busy_user_or_session_is_told_of_in_place_of_its_region_and_an_alert_does_not_name_it(
    attribute, name
):
    table = with_a_burst(**{attribute: "ada"})
    if name == "session":
        table.rows[600:] = [row._replace(cluster="ada") for row in table.rows[600:]]
    [finding] = (answer := explain(table)).slices
    assert (finding.name, finding.slice, finding.overlaps) == (name, f"{attribute}=ada", ["region=eu"])
    assert f"one busy {name}" in answer.summary
    assert "ada" not in repr(answer.for_alert())


def test_the_many_steps_of_one_run_are_never_taken_to_be_independent():
    table = with_a_burst()
    table.rows[600:] = [row._replace(cluster="loop", run_id="loop") for row in table.rows[600:]]
    assert (explain(table).outcome, explain(table).slices) == (Outcome.NO_CHANGE, [])


def test_a_slice_that_rose_does_not_explain_a_fall():
    a, b, c = ({"region": name} for name in "abc")
    fell = [
        (side, passes, 400 - passes, region)
        for side, passes in ((BEFORE, 380), (AFTER, 280))
        for region in (a, b)
    ]
    answer = explain(results(*fell, (BEFORE, 30, 70, c), (AFTER, 90, 10, c)))
    assert (answer.outcome, named(answer.slices)) == (Outcome.UNEXPLAINED, ["changed region=c"])
    assert "no slice accounts for that, but it rose" in answer.summary


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_simulated_causes_are_found_and_few_are_invented(scenario):
    figures = simulate(scenario, trials=20, first_seed=0)
    assert figures.wrong_finding <= 0.05
    assert SCENARIOS[scenario][1] is None or figures.right_first >= 0.9
