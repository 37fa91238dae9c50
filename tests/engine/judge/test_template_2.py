import json
from dataclasses import replace

import pytest

from engine.datasets.items import Item
from engine.evaluations.outcomes import Unmeasured
from engine.evaluations.subjects import Case, Subject, SubjectKind
from engine.evaluators.defaults import JudgeDefaults, ProfileModel, define, on_newest_template
from engine.evaluators.kinds import EvaluatorKind, parse_config
from engine.judge.prompt_templates.v2 import read_verdict, reply_schema
from engine.pricing import Prices
from engine.validation import AllInvalid
from store.database import now
from tests.support.captures import captures
from tests.support.client import GROUNDED, WHOLE_RUN
from tests.support.judges import denying, halted, judge, prompt_of, subject_of, unsealed
from tests.support.spans import MODEL, agent, chat, message, span, support_run, tool, trace

LEVELS = [{"score": 0, "description": "Wrong."}, {"score": 0.5, "description": "Partly right."}]
REFUND = {"name": "refund", "description": "Refunds an order.", "parameters": {"type": "object"}}
DOCUMENTS = [{"id": "doc-7", "content": "Thirty days."}, {"content": "Free.", "metadata": {"source": "a.md"}}]
RICH = subject_of(
    trace(
        agent(
            span(
                "retrieval",
                gen_ai__operation__name="retrieval",
                gen_ai__retrieval__documents=json.dumps(DOCUMENTS),
            ),
            tool("lookup", arguments={"id": 1}, result="Found."),
            chat(question="Why?", answer="Because.", gen_ai__tool__definitions=json.dumps([REFUND])),
        )
    )
)
LISTS_NO_TOOLS = {"anthropic-native", "otel-openai-v2", "otel-openai-v2-latest"}


def criterion(**more):
    return {"criteria": [{"name": "grounded", "description": "It is.", **more}]}


def defined(config, **profile):
    defaults = JudgeDefaults({"default": ProfileModel(MODEL, **profile)}, Prices(), 300)
    return define(EvaluatorKind.JUDGE, parse_config(EvaluatorKind.JUDGE, config), defaults, {}, now())


def test_the_judge_sees_the_agents_tools_and_the_ids_of_documents():
    shown = unsealed(prompt_of(RICH, template_version=2).message)
    assert [json.loads(entry["text"]) for entry in shown["agent_tools"]] == [REFUND]
    retrieved = [entry for entry in shown["model_transcript"] if entry["role"] == "retrieved"]
    assert [entry["document_id"] for entry in retrieved] == ["doc-7", "a.md"]
    assert not any(word in prompt_of(RICH).message for word in ("doc-7", "Refunds"))


def test_tools_and_ids_are_content_and_obey_the_policy():
    assert "doc-7" not in prompt_of(RICH, denying("tool_arguments"), template_version=2).message
    prompt = prompt_of(RICH, denying("model_transcript"), template_version=2, evidence=["tool_calls"])
    assert unsealed(prompt.message)["agent_tools"] == [{"withheld": "model_transcript"}]
    assert prompt.decision.transferred == ("tool_arguments",)
    narrowed = prompt_of(RICH, narrowed=True, template_version=2).message
    assert not any(word in narrowed for word in ("doc-7", "Refunds"))


def test_every_library_that_records_its_tools_yields_the_same_ones():
    found = {}
    for capture in captures():
        called = {name for run in capture.truth["runs"] for name in run.get("tool_names") or ()}
        if called >= {"search_docs", "lookup_order"}:
            names = {json.loads(each)["name"] for each in capture.read()[1].tools}
            found.setdefault(capture.name.partition("/")[0], set()).update(names)
    lacking = {library for library, names in found.items() if not names >= {"search_docs", "lookup_order"}}
    assert lacking == LISTS_NO_TOOLS


def test_earlier_turns_are_explained_only_if_there_are_any():
    history = [message("user", "Hello."), message("assistant", "Hi."), message("user", "Why?")]
    run = trace(agent(chat(answer="Because.", gen_ai__input__messages=json.dumps(history))))
    assert "The turn that you judge is" in prompt_of(subject_of(run), template_version=2).message
    assert "earlier_turn" not in prompt_of(subject_of(support_run()), template_version=2).message


def test_each_criterion_gets_a_reason_and_citations_before_its_score():
    assert list(reply_schema(judge())["properties"]["criteria"]["items"]["properties"])[1:] == [
        "reason",
        "evidence",
        "score",
    ]
    prompt, config = prompt_of(RICH, template_version=2), judge(template_version=2)
    span_id = prompt.shown[0].span_id
    said = {"name": "Grounded", "reason": "x" * 600, "evidence": [span_id, "made-up"], "score": 0.5}
    verdict = read_verdict(json.dumps({"criteria": [said], "status": "scored"}), config)
    [scored] = verdict.scored(config, prompt.shown).criteria
    assert (len(scored.reason), scored.evidence, scored.score) == (500, (span_id,), 0.5)


@pytest.mark.parametrize(
    ("scale", "allowed"),
    [({"pass_fail": True}, [0, 1]), ({"levels": LEVELS}, [0, 0.5]), ({}, [0, 0.5, 0.9, 1])],
)
def test_a_score_off_the_criterions_scale_is_no_verdict(scale, allowed):
    config = judge(template_version=2, pass_threshold=0.5, **criterion(**scale))
    texts = {
        s: json.dumps({"criteria": [{"name": "grounded", "score": s}], "status": "scored"})
        for s in (0, 0.5, 0.9, 1)
    }
    assert [score for score, text in texts.items() if read_verdict(text, config)] == allowed
    assert (
        '"levels":' in prompt_of(RICH, template_version=2, pass_threshold=0.5, **criterion(**scale)).system
    ) == bool(scale)


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (GROUNDED | criterion(pass_fail=True), "template_version: 2"),
        (GROUNDED | {"needs_trace": False}, "template_version: 2"),
        (WHOLE_RUN | criterion(pass_fail=True, levels=LEVELS), "not both"),
        (WHOLE_RUN | criterion(levels=[LEVELS[0]] * 2), "same score"),
        (WHOLE_RUN | {"max_evidence_chars": 500}, "at least 2,000"),
        (WHOLE_RUN | criterion(levels=LEVELS), "nothing could pass"),
    ],
)
def test_a_config_that_its_template_cannot_honour_is_refused(config, said):
    with pytest.raises(AllInvalid, match=said):
        defined(config)


@pytest.mark.parametrize(("name", "enum"), [("grounded", ["grounded"]), ('says "please"', None)])
def test_the_schema_lists_the_criterias_names_if_every_provider_takes_them(name, enum):
    listed = reply_schema(judge(criteria=[{"name": name, "description": "It is."}]))["properties"]["criteria"]
    assert (listed["items"]["properties"]["name"].get("enum"), listed["maxItems"]) == (enum, 1)


def test_an_item_with_no_trace_is_unmeasured_unless_the_rubric_needs_none():
    item = Subject(SubjectKind.DATASET_ITEM, case=Case(Item(id="1", input="Why?"), "Because."))
    assert halted(prompt_of, item, template_version=2) == Unmeasured(
        ("trace", "run_summary", "model_transcript")
    )
    assert (
        "Because." in prompt_of(item, template_version=2, needs_trace=False, evidence=["tool_calls"]).message
    )


@pytest.mark.parametrize(("written", "chars"), [({}, 120_000), ({"max_evidence_chars": 12_000}, 12_000)])
def test_an_exported_config_keeps_its_budget_and_its_digest(written, chars):
    definition = defined(WHOLE_RUN | written)
    again = defined(definition.portable)
    assert (again.config.max_evidence_chars, again.digest) == (chars, definition.digest)


def test_the_provider_is_pinned_outside_the_digest():
    claude, other = defined(GROUNDED), defined(GROUNDED, provider="openai")
    assert claude.digest == other.digest
    assert [claude.runs_on(provider) for provider in ("anthropic", "vertex")] == [True, False]
    unpinned = replace(claude, provider=None)
    assert [unpinned.runs_on(provider) for provider in ("vertex", "openai")] == [True, False]


def test_a_draft_of_a_template_1_judge_gets_the_defaults_of_template_2():
    moved = on_newest_template(
        defined(GROUNDED | {"max_evidence_chars": 500, "max_output_tokens": 900}).portable
    )
    assert defined(moved).digest == defined(WHOLE_RUN | {"max_output_tokens": 900}).digest
