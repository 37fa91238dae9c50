from dataclasses import replace

import pytest

from engine.datasets.additions import Change, add_items
from engine.datasets.from_runs import ItemOptions, NotReplayable, item_of
from engine.datasets.items import MAX_ITEM_BYTES, Item
from engine.datasets.reproduction import Attempt, reproduction
from engine.datasets.turns import RecordedRun
from engine.policy import ContentKind
from engine.traces.content import RunContent
from tests.support.captures import captures
from tests.support.spans import agent, chat, message, tool, trace, turn_run

SAID = ["Where is A-1?", "It has arrived.", "It is broken.", "I am sorry.", "Please refund it", "Refunded."]
LOOKUP = tool("lookup_order", arguments={"id": "A-1"}, result='{"total": 40}')
REFUND = tool("refund", arguments={"amount": 900}, result="Too much", error="Too much")


def recorded(built):
    return RecordedRun(built.run(), built.content())


def session(window, said=SAID):
    """Each prompt repeats the last `window` messages."""
    runs = []
    for n in range(0, len(said), 2):
        shown = [message(("user", "assistant")[i % 2], said[i]) for i in range(max(0, n - window), n)]
        runs.append(
            recorded(turn_run(n, *said[n : n + 2], *shown, tools={0: [LOOKUP], 4: [REFUND]}.get(n, ())))
        )
    return runs


def erased(run):
    return RecordedRun(run.run, RunContent(erased=True))


def made(runs, whole_session=False, **options):
    return item_of(runs[-1], runs[:-1], ItemOptions(**options), whole_session)


def texts(item):
    return [each.content for each in item.history]


@pytest.mark.parametrize("window", [0, 1, 2, 3, 4])
def test_the_history_is_whole_and_once_however_much_the_prompts_repeat(window):
    runs = session(window)
    item = made(runs).item
    assert (texts(item), item.input, item.source_run_id) == (SAID[:4], SAID[4], runs[-1].run.run_id)
    assert [each.role for each in item.history] == ["user", "assistant"] * 2
    assert item.as_json()["recorded_tool_calls"] == [
        {"name": "lookup_order", "arguments": {"id": "A-1"}, "result": {"total": 40}},
        {"name": "refund", "arguments": {"amount": 900}, "result": "Too much", "error": True},
    ]


@pytest.mark.parametrize("window", [0, 2, 4, 6])
def test_a_user_who_says_the_same_again_is_heard_each_time(window):
    said = ["Yes", "Sure?"] * 4
    assert texts(made(session(window, said)).item) == said[:6]


def test_a_turn_that_the_user_took_back_or_retried_is_not_history():
    first, second, _ = session(4)
    edited = recorded(turn_run(5, "It is fine.", "Good.", *SAID[:2]))
    assert texts(made([first, second, edited]).item) == SAID[:2]
    crashed = recorded(trace(agent(chat(question=SAID[0], error="overloaded"))))
    assert texts(made([crashed, first]).item) == []


@pytest.mark.parametrize("capture", [c for c in captures() if c.name.endswith("/session")], ids=str)
def test_real_libraries_give_the_same_item_with_or_without_the_earlier_run(capture):
    first, second = capture.truth["runs"]
    runs = [RecordedRun(*capture.read(each["run_id"])) for each in (first, second)]
    item = made(runs).item
    assert (texts(item), item.input) == ([first["question"], first["answer"]], second["question"])
    assert [(call.name, call.arguments, call.result) for call in item.recorded_tool_calls] == [
        (call["name"], call["arguments"], call["result"]) for call in first["tools"] + second["tools"]
    ]
    assert made(runs[1:]).item == made([erased(runs[0]), runs[1]]).item == item
    assert made(runs[:1]).item.history == ()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (erased, "was erased"),
        (lambda run: RecordedRun(run.run, RunContent()), "no recorded question"),
        (lambda run: replace(run, run=replace(run.run, lost_spans=1)), "lost"),
        (lambda run: replace(run, run=replace(run.run, trimmed_spans=1)), "dropped"),
        (lambda run: recorded(trace(agent(chat(question=SAID[0])), run_id=run.run.run_id)), "not recorded"),
    ],
)
def test_an_earlier_turn_that_is_not_whole_is_named_unless_a_prompt_repeats_it(spoil, reason):
    first, *others = session(0)
    with pytest.raises(NotReplayable, match=f"{first.run.run_id} .*{reason}"):
        made([spoil(first), *others])
    partial = made([spoil(first), *others], partial_history=True)
    assert (texts(partial.item), reason in partial.notes[0]) == (SAID[2:4], True)
    first, *others = session(2)
    assert texts(made([spoil(first), *others]).item) == SAID[:4]


def test_a_window_does_not_make_up_for_a_turn_before_it():
    first, second, third = session(2)
    with pytest.raises(NotReplayable, match=first.run.run_id):
        made([erased(first), erased(second), third])


def test_tool_content_is_copied_only_where_it_may_be_read():
    only_text = [ContentKind.MODEL_TRANSCRIPT]
    item = made(session(4), readable=only_text).item
    assert (texts(item), item.recorded_tool_calls) == (SAID[:4], ())
    unknown_shape = recorded(turn_run(1, "Why?", "Because.", message("observer", "secret"), "Noted."))
    with pytest.raises(NotReplayable, match="withheld"):
        made([unknown_shape], readable=only_text)


def test_large_calls_are_left_out_with_a_note_and_a_large_history_is_refused():
    half = "word " * (MAX_ITEM_BYTES // 9)
    reads = [tool("read", arguments={"n": n}, result=half) for n in (1, 2)]
    large = made([recorded(turn_run(0, "Read.", "Done.", tools=reads))])
    assert (large.item.recorded_tool_calls, "too large" in large.notes[0]) == ((), True)
    with pytest.raises(NotReplayable, match="over the limit"):
        made(session(0, ["a", half, "b", half, "c", "d"]))


def test_a_whole_session_becomes_a_script():
    item = made(session(4), whole_session=True).item
    assert (item.history, item.input, item.follow_ups) == ((), SAID[0], (SAID[2], SAID[4]))


def test_adding_repairs_an_item_in_place_and_takes_each_case_once():
    new = made(session(4)).item
    released = Item(id=new.id, input=new.input, expected_output="40", tags=("old",))
    other = Item(id="other", input="Hello")
    results = [call.model_copy(update={"result": "later"}) for call in new.recorded_tool_calls]
    again = new.model_copy(update={"id": "again", "recorded_tool_calls": tuple(results)})
    items, [addition] = add_items([released, other], [new], once_each=True)
    assert items == [new.model_copy(update={"expected_output": "40", "tags": ("old",)}), other]
    assert addition.change is Change.REPAIRED
    changes = [each.change for each in add_items([other], [new, again, new], once_each=True)[1]]
    assert changes == [Change.ADDED, Change.DUPLICATE, Change.KNOWN]
    assert add_items([new], [again], once_each=False)[0] == [new, again]


@pytest.mark.parametrize(
    ("attempts", "outcome", "detail"),
    [
        ([(["fail"],), (["pass", "fail"],), (["pass"],)], "reproduced", "failed 2 of 3, passed 1 of 3"),
        ([(["pass"],)], "passed", "passed 1 of 1"),
        ([(["pass"],), ([], ["crash"])], "unknown", "passed 1 of 2, 1 of 2 could not be told: crash"),
        ([(["pass"], ["over budget"])], "unknown", "1 of 1 could not be told: over budget"),
    ],
)
def test_only_a_failing_score_reproduces_a_case(attempts, outcome, detail):
    found = reproduction([Attempt(*each) for each in attempts])
    assert (found.outcome, found.detail) == (outcome, detail)


def test_a_run_with_no_question_is_told_from_one_whose_question_is_withheld():
    with pytest.raises(NotReplayable, match="has no recorded question"):
        made([recorded(trace(agent(chat())))])
    with pytest.raises(NotReplayable, match="this key may not read"):
        made(session(0)[:1], readable=())
