import cProfile
import pstats
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.datasets.items import Item
from engine.evaluations.subjects import Case
from engine.evaluators.judge import Selector
from engine.judge.entries import EvidenceEntry, as_document, escaped_json, fit
from engine.judge.selectors import case_entries, select, without_repeats
from engine.policy import ContentKind
from engine.traces.content import Passage, Role, RunContent
from tests.support.judges import prompt_of, subject_of, unsealed
from tests.support.spans import ANSWER, QUESTION, support_run

RUN = subject_of(support_run())
SELECTORS = [Selector.RUN_SUMMARY, Selector.STEP_SEQUENCE, Selector.MODEL_TRANSCRIPT]
CUT = re.compile(r"(.*)\[… ([\d,]+) characters cut …\](.*)", re.DOTALL)

texts = st.builds(
    str.__mul__, st.text('a <"\n\x01é😀', min_size=1, max_size=6), st.sampled_from([1, 4, 40, 2000])
)


def passage(number, role, text):
    return Passage(f"{number:016x}", role, (ContentKind.MODEL_TRANSCRIPT,), text)


@st.composite
def subjects(draw):
    def others():
        return [(Role.TOOL_RESULT, text) for text in draw(st.lists(texts, max_size=8))]

    said = [*others(), (Role.USER, draw(texts)), *others(), (Role.ASSISTANT, draw(texts)), *others()]
    content = RunContent(tuple(passage(number, *each) for number, each in enumerate(said)))
    item = st.builds(
        Item, id=st.just("1"), input=texts, expected_output=texts, reference_context=st.tuples(texts, texts)
    )
    return replace(RUN, content=content, case=draw(st.none() | st.builds(Case, item, texts)))


@pytest.mark.slow
@settings(deadline=None, max_examples=120)
@given(subjects(), st.integers(500, 700) | st.integers(500, 40_000))
def test_evidence_keeps_to_its_budget_marks_every_cut_and_keeps_the_task_and_answer(subject, budget):
    prompt = prompt_of(subject, evidence=SELECTORS, max_evidence_chars=budget)
    shown = unsealed(prompt.message)
    whole = as_document(
        [
            *(case_entries(subject.case) if subject.case else ()),
            *without_repeats(select(subject, [*map(Selector, SELECTORS)])),
        ]
    )
    assert len(escaped_json(shown)) <= budget
    assert prompt.cut == (shown != whole) == (len(escaped_json(whole)) > budget)
    for section, entries in whole.items():
        place = 0
        for entry in shown[section]:
            if "entries_cut" not in entry:
                assert_same_but_for_a_marked_cut(entry, entries[place])
            place += entry.get("entries_cut", 1)
        assert place == len(entries)
    section, roles = ("case", {"input", "output"}) if subject.case else (SELECTORS[2], {"user", "assistant"})
    assert roles <= {entry.get("role") for entry in shown[section]}


def assert_same_but_for_a_marked_cut(entry, original):
    assert {**entry, "text": ""} == {**original, "text": ""}
    if entry != original:
        head, count, tail = CUT.fullmatch(entry["text"]).groups()
        assert original["text"].startswith(head) and original["text"].endswith(tail)
        assert len(head) + int(count.replace(",", "")) + len(tail) == len(original["text"])


def test_a_huge_tool_result_is_cut_and_the_answer_after_it_stays():
    prompt = prompt_of(subject_of(support_run(result="x" * 3_000_000)))
    question, _, result, answer = (entry["text"] for entry in unsealed(prompt.message)["model_transcript"])
    assert (question, answer, prompt.cut) == (QUESTION, ANSWER, True)
    assert CUT.fullmatch(result) and len(result) > 11_000


def test_the_smallest_budget_goes_to_the_task_and_answer_first():
    message = prompt_of(RUN, evidence=SELECTORS, max_evidence_chars=500).message
    assert QUESTION in message and ANSWER in message


def test_fitting_takes_near_linear_work():
    def calls(count):
        entries = [
            EvidenceEntry("s", {"n": n}, "word " * 100, vital=n in (0, count - 1)) for n in range(count)
        ]
        with cProfile.Profile() as profile:
            fitted = fit(entries, 4000)
        assert (fitted[0], fitted[-1]) == (entries[0], entries[-1])
        return pstats.Stats(profile).total_calls

    assert calls(10_000) < 15 * calls(1_000)
