import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.policy import ContentKind
from engine.search import terms, texts
from engine.search.query import parse
from engine.search.texts import Place, Section, Text
from engine.search.words import composed, word_spans, words
from engine.validation import Invalid
from tests.support.captures import READER
from tests.support.spans import POLICY, agent, chat, support_run, tool, trace, turn_run

SAID = Section(Place.MESSAGES, frozenset([ContentKind.MODEL_TRANSCRIPT]))


def match(typed, found, places=Place, readable=ContentKind):
    return parse(typed, list(places), list(readable)).match(found)


def texts_of(trace):
    return texts.of_run(READER.read_content(trace.records()))


@pytest.mark.parametrize(
    ("typed", "holds", "lacks"),
    [
        ("late refund", "A refund came late.", "Refunds came late."),
        ('"no refund"', "No, refund!", "refund: no"),
        ("“no refund”", "no refund", "no late refund"),
        ("A-1234", "order a-1234.", "A order 1234"),
        ("#W2378156", '{"order_id":"#W2378156"}', "W23781560"),
        ("mia@example.com", "<Mia@Example.com>", "mia@example.org, not com"),
        ("CAFE lodz strasse", "Cafe\u0301 in Łódź, Straße 1", "cafes"),
        ("ПЛАТЕЖ", "Нужен платёж", "платежи"),
        ("退款", "我要退款了", "退货付款"),
        ("주문", "주문을 취소", "주소 문의"),
        ("किताब", "मेरी किताब", "कताब"),
        ("don't", "I don\u2019t", "I don"),
        ('5" OR NOT* (x:1)', "x=1, or not, 5", "5 or x 1"),
    ],
)
def test_what_a_query_finds(typed, holds, lacks):
    assert match(typed, [Text(SAID, holds)])
    assert not match(typed, [Text(SAID, lacks)])


@pytest.mark.parametrize("typed", ["", '"" * 🙂', "a " * 501, "-".join(map(str, range(65)))])
def test_a_query_with_no_word_or_too_many_is_refused(typed):
    with pytest.raises(Invalid, match="It has"):
        match(typed, [])


def test_words_may_be_in_different_passages_but_a_phrase_may_not():
    found = texts_of(support_run("Where is my zebra", "Gone.", json.dumps({"note": "sold\nyesterday"})))
    assert match("zebra yesterday", found)
    assert not match('"yesterday gone"', found)
    assert not match("zebra yesterday", found, places=[Place.MESSAGES])


def test_words_are_found_in_json_that_is_inside_json_or_prose_and_in_a_windows_path():
    inner = json.dumps({"note": "sold\nyesterday in Zürich 🙂"})
    for result in (json.dumps({"text": inner}), f"Result: {inner}"):
        found = texts_of(support_run(result=result))
        assert match('"sold yesterday" zürich', found)
        assert not match("yesterday", found, readable=[ContentKind.MODEL_TRANSCRIPT])
    assert match("reports", texts_of(support_run(result=json.dumps({"path": "C:\\reports"}))))


def test_a_tools_result_that_is_pasted_into_a_prompt_is_still_tool_content():
    result = "The parcel is in the Serengeti depot, on the third shelf from the left."
    for pasted in (result, result[:50]):
        steps = chat(question="Where?"), tool("find", result=result), chat(question=f"Use this: {pasted}")
        found = texts_of(trace(agent(*steps)))
        assert match("serengeti", found)
        assert not match("serengeti", found, readable=[ContentKind.MODEL_TRANSCRIPT])
        assert not match("separately", found)


def test_the_excerpt_is_short_and_prefers_the_conversation_to_the_system_prompt():
    asked = "Früh " * 500 + "I want a\nREFUND today. " + "later " * 500
    found = match("refund", texts_of(turn_run(1, asked, "No.")))
    assert "refund" in POLICY
    assert found.text.role == "user"
    assert found.excerpt.startswith("…Früh ")
    assert "I want a REFUND today." in found.excerpt
    assert len(found.excerpt) <= 202
    assert match("refund consent", texts_of(turn_run(1, "Refund me.", "Do you consent?"))).text.role == "user"


@settings(max_examples=50)
@given(st.text())
def test_every_word_has_a_place_and_a_text_has_the_terms_of_its_own_words(text):
    assert len(words(text)) == len(list(word_spans(composed(text))))
    held = terms.of_texts("p", [Text(SAID, f"before {text} after")])
    assert set(terms.of_texts("p", [Text(SAID, text)]).split()) <= set(held.split())
