import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from engine.experiments.ci_formats import decision_junit, report_markdown
from engine.experiments.gate import Gate
from engine.experiments.report import build_report, report_from_json, report_json
from engine.experiments.scorecard import MissingScore
from tests.support.scorecards import scorecard, scores


def report_on(name="quality"):
    def card(quality, latency):
        return scorecard(scores(quality, name=name), scores(latency, name="latency", unit="ms"), name=name)

    requirements = [
        {"evaluator": name, "floor": 0.1, "max_regression": 0.05},
        {"evaluator": "latency", "statistic": "p95", "ceiling": 900},
    ]
    candidate = card([1] * 15 + [0] * 14 + [MissingScore.CRASHED], [100] * 29 + [MissingScore.CRASHED])
    return build_report(candidate, card([1] * 30, [100] * 30), Gate(requirements=requirements))


def test_json_carries_the_whole_report():
    text = report_json(report_on())
    assert report_from_json(text) == report_on()
    assert json.loads(text)["summaries"][0]["coverage"]["gaps"] == {"crashed": 1}


def test_markdown_gives_the_verdict_the_coverage_and_the_worst_items():
    text = report_markdown(report_on())
    assert "### Gate: fail" in text
    assert "| `quality` | 29 of 30 measured (1 crashed) | 50.0% (31.3% to 68.7%) |" in text
    assert "(the worst 11 of 16)" in text
    assert "| `quality` | `i29` | 1.000 | crashed |" in text


def test_a_report_needs_neither_gate_nor_baseline():
    assert report_markdown(build_report(scorecard(scores([1])))).count("###") == 1


def test_junit_shows_an_inconclusive_finding_as_an_error():
    suite = ElementTree.fromstring(decision_junit(report_on().decision, "run"))[0]
    assert suite.attrib == {"name": "run", "tests": "3", "failures": "1", "errors": "1"}
    assert [case[0].tag for case in suite] == ["system-out", "failure", "error"]


@pytest.mark.parametrize(
    "name", ["a|b\\|c", "`x`` <img src=x>", "[a](b) *c* @d", ']]> & "', "a\n# b\x1b\uffff"]
)
def test_users_text_stays_text(name):
    report = report_on(name)
    expected = name.replace("\n", r"\n").replace("\x1b", r"\x1b").replace("\uffff", r"\uffff")
    blocks = MarkdownIt("commonmark").enable("table").parse(report_markdown(report))
    inlines = [token for block in blocks for token in block.children or []]
    assert {token.type for token in inlines} == {"text", "code_inline"}
    assert [token.content for token in inlines].count(expected) == 31
    suite = ElementTree.fromstring(decision_junit(report.decision, name))[0]
    assert (suite.get("name"), suite[0].get("classname")) == (expected, expected)


@pytest.mark.parametrize(
    ("quality", "text"),
    [([1] * 3, "3 of 3 measured, 0 crashed"), ([MissingScore.CRASHED] * 3, "0 of 3 measured (3 crashed)")],
)
def test_every_form_gives_the_baselines_crashes_and_coverage(quality, text):
    gate = Gate(requirements=[{"evaluator": "quality", "floor": 0.1}])
    for others in ([], [scores([1, 1, MissingScore.UNMEASURED], "other")]):
        baseline = scorecard(scores(quality), *others)
        report = build_report(scorecard(scores([1, 1, 0]), *others), baseline, gate)
        assert text in report_markdown(report)
        assert f"The baseline has {text}." in decision_junit(report.decision, "run")
        assert "+66.7%" not in report_markdown(report)


def test_the_verdicts_own_line_says_how_many_items_had_no_trace():
    card = scorecard(scores([1, 1]).model_copy(update={"untraced": 2}))
    report = build_report(card, gate=Gate(requirements=[{"evaluator": "quality", "floor": 1}]))
    note = "2 of 2 items had no trace"
    assert f"### Gate: pass ({note})" in report_markdown(report)
    assert f"Gate: pass ({note})" in decision_junit(report.decision, "run")
    assert report.decision.reason == f"Every requirement is met, but {note}."
    assert report.decision.findings[0].reason.endswith(f"{note}.")
