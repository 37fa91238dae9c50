import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from engine.experiments.gate import Gate
from engine.experiments.junit import decision_junit
from engine.experiments.markdown import report_markdown
from engine.experiments.report import build_report, report_from_json, report_json
from engine.experiments.scorecard import Gap
from tests.support.scorecards import scorecard, scores


def report_on(name="quality"):
    def card(quality, latency):
        return scorecard(scores(quality, name=name), scores(latency, name="latency", unit="ms"), name=name)

    requirements = [
        {"evaluator": name, "floor": 0.1, "max_regression": 0.05},
        {"evaluator": "latency", "statistic": "p95", "ceiling": 900},
    ]
    candidate = card([1] * 15 + [0] * 14 + [Gap.CRASHED], [100] * 29 + [Gap.CRASHED])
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
    assert [token.content for token in inlines].count(expected) == 16
    suite = ElementTree.fromstring(decision_junit(report.decision, name))[0]
    assert (suite.get("name"), suite[0].get("classname")) == (expected, expected)
