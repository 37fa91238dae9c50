import asyncio

import pytest

from api.console import configs, diffs
from api.console.starting_points import BLANKS, templates
from engine.evaluators.kinds import EvaluatorKind
from engine.validation import Invalid
from tests.support.calibration import add_version
from tests.support.client import COMPLETED, GROUNDED, INTENT, WHOLE_RUN
from tests.support.console import signed_in, text_of
from tests.support.page_forms import boxes, press, visit
from tests.support.sampling import set_rule
from tests.support.spans import support_run
from tests.support.waiting import until

EVALUATORS = "/evaluation/evaluators"
AWKWARD = WHOLE_RUN | {
    "instructions": "\n  Indented.\r\nRule #1: a\ttab, a space \n</textarea> “end”\n\n",
    "max_attempts": 5,
    "criteria": [
        {"name": "two\nlines", "description": "no", "pass_fail": False, "weight": 0.1},
        {
            "name": "b",
            "description": "1.5",
            "levels": [{"score": 1, "description": "All:\nof it"}, {"score": 0, "description": "None"}],
        },
    ],
}


async def newest(jurat, name):
    return (await jurat.items(f"{EVALUATORS}/{name}/versions"))[-1]


@pytest.mark.parametrize("config", [AWKWARD, GROUNDED, INTENT], ids=["awkward", "template 1", "classifier"])
async def test_an_unedited_config_is_the_same_in_either_view_and_makes_no_version(jurat, config):
    await jurat.evaluator(config, "kept")
    visitor = await signed_in(jurat)
    page = await visit(visitor, "/evaluators/kept/draft")
    for view in ("YAML", "Form", "Add a"):
        assert "No version was added" in text_of(await press(visitor, page, "Save as"))
        page = await press(visitor, page, view)
    page = await press(visitor, page, f"Remove {'choice' if config is INTENT else 'criterion'} 1")
    assert boxes(page, "Save as")["row_origin"][0] != "0"
    assert (await newest(jurat, "kept"))["version"] == 1


async def test_the_form_changes_only_what_was_edited_and_shows_its_errors_in_its_own_words(jurat):
    await jurat.evaluator(AWKWARD, "judge")
    before, visitor = (await newest(jurat, "judge"))["config"], await signed_in(jurat)
    page = await press(visitor, await visit(visitor, "/evaluators/judge/draft"), "Add a criterion")
    assert "max_attempts" in text_of(page)
    shown = boxes(page, "Save as")
    added = {"name": " new ", "description": "Rule #1 is:\nbe kind", "weight": "heavy", "scale": "levels"}
    added["levels"] = "1: Kind: very\n\n0: Rude"
    typed = {f"row_{name}": [*shown[f"row_{name}"][:2], value] for name, value in added.items()}
    refused = await press(visitor, page, "Save as", **typed)
    assert (refused.status_code, "Criterion 3, weight: " in text_of(refused)) == (400, True)

    as_yaml = await press(visitor, refused, "YAML")
    [text] = boxes(as_yaml, "Save as")["config"]
    assert "description: |-\n    Rule #1 is:\n    be kind\n  weight: heavy" in text
    commented = "# A note.\n" + text.replace("heavy", "2")
    page = await press(visitor, as_yaml, "Form", config=commented)
    assert boxes(await press(visitor, page, "YAML"), "Save as")["config"][0].startswith("# A note.")
    await press(visitor, await press(visitor, page, "Remove criterion 1"), "Save as", pass_threshold=" 0.5")
    levels = [{"score": 1, "description": "Kind: very"}, {"score": 0, "description": "Rude"}]
    new = {"name": "new", "description": "Rule #1 is:\nbe kind", "weight": 2, "levels": levels}
    assert (await newest(jurat, "judge"))["config"] == before | {
        "criteria": [before["criteria"][1], new],
        "pass_threshold": 0.5,
    }
    unshowable = await press(visitor, as_yaml, "Form", config="criteria: 3")
    assert (unshowable.status_code, boxes(unshowable, "Save as")["view"]) == (400, ["yaml"])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("criteria:\r\n- description: Rule #1 is kindness", "On line 2"),
        ("instructions: Obey rule # 1", "On line 1"),
        ("instructions: Obey rule\n  #1 always\nmodel: m", "On line 2"),
        ("reference: [a]\nvalue: Order #7", "On line 2"),
        ('{"model": "a", "model": "b"}', "is there twice"),
    ],
)
def test_text_that_would_be_dropped_is_refused(text, reason):
    with pytest.raises(Invalid, match=reason):
        configs.read(text)


def test_comments_are_allowed_and_prose_is_written_as_a_block():
    text = "instructions: Be fair\n#Next\nmodel: m # cheap\nweight: 2 #why\ndescription: 'Rule #1' # quoted"
    assert configs.read(text) == {
        "instructions": "Be fair",
        "model": "m",
        "weight": 2,
        "description": "Rule #1",
    }
    assert configs.write({"instructions": "A\tb \nc\xa0d"}) == "instructions: |-\n  A\tb \n  c\xa0d\n"


def test_a_diff_marks_the_words_that_changed_in_a_paragraph():
    paragraph = "Check each claim against the sources. " * 20 + "Be {} with them."
    [_, line] = diffs.diff(*({"instructions": paragraph.format(word)} for word in ("strict", "very fair")))
    assert [part for part in line.parts if part[0] != "same"] == [
        ("removed", "strict "),
        ("added", "very fair "),
    ]


async def test_a_save_from_an_older_page_is_refused_once_and_a_repeated_one_adds_nothing(judging):
    ref = await judging.evaluator(GROUNDED, "grounded")
    await judging.put("/evaluation/monitors", {"monitor_id": "floor", "evaluator": ref, "floor": 0.9})
    rule, visitor = await set_rule(judging, ref), await signed_in(judging)
    page = await visit(visitor, "/evaluators/grounded/draft")
    await add_version(await judging.with_scopes("configure", name="colleague"), instructions="Their words.")
    page = await press(visitor, page, "Move to template 2", instructions="My words.")
    refused = await press(visitor, page, "Save as")
    assert (refused.status_code, boxes(refused, "Save as")["instructions"]) == (412, ["My words."])
    assert "the key colleague saved version 2" in text_of(refused)
    assert "<ins>  Their words.</ins>" in refused.text

    saved = await press(visitor, refused, "Save as version 3")
    assert "The monitor floor on grounded@1" in text_of(saved)
    assert 'href="/console/monitors/floor">The monitor' in saved.text
    assert f'href="/console/rules/{rule["rule_id"]}">The rule' in saved.text
    assert "No version was added" in text_of(await press(visitor, refused, "Save as"))
    last = await newest(judging, "grounded")
    assert (last["version"], last["config"]["template_version"]) == (3, 2)


async def test_the_api_adds_one_version_for_one_etag_and_any_number_without(jurat):
    await jurat.evaluator(COMPLETED, "works")
    path, body = f"{EVALUATORS}/works/versions", {"config": COMPLETED}
    seen = {"If-Match": (await jurat.request("GET", f"{EVALUATORS}/works")).headers["etag"]}
    racing = await asyncio.gather(*(jurat.request("POST", path, seen, json=body) for _ in range(4)))
    won, *lost = sorted(racing, key=lambda response: response.status_code)
    assert [each.json()["code"] for each in lost] == ["changed_meanwhile"] * 3
    assert (await jurat.request("POST", path, {"If-Match": won.headers["etag"]}, json=body)).is_success
    assert (await jurat.post(path, body))["version"]["version"] == 4


async def finished_trial(visitor, page):
    async def ended():
        now = await visit(visitor, page.url.raw_path.decode().removeprefix("/console"))
        return "to go" not in text_of(now) and now

    return await until(ended)


@pytest.mark.slow
async def test_a_trial_says_how_much_it_compared(judging):
    ref = await judging.evaluator(GROUNDED, "grounded")
    run_ids = [await judging.ingest(support_run()) for _ in range(2)]
    for run_id in run_ids:
        await judging.result(ref, run_id)
    visitor = await signed_in(judging)
    page = await visit(visitor, "/evaluators/grounded/draft")
    for cap, said in (
        (2, "nothing was scored"),
        (3, "only 1 of 2 compared"),
        (9, "0 verdicts changed, of 2"),
    ):
        await judging.set_budget(cap)
        tried = await press(visitor, page, "Try it", instructions="Changed.", run_id=run_ids)
        shown = await finished_trial(visitor, tried)
        assert said in text_of(shown)
        assert ("verdicts changed" in shown.text, "See the budget" in shown.text) == (cap == 9, cap < 9)
    assert [boxes(shown, "Save as")[name] for name in ("instructions", "base")] == [["Changed."], ["1"]]


@pytest.mark.slow
async def test_an_evaluator_is_made_from_a_template_or_from_any_kind(judging):
    run_id, visitor = await judging.ingest(support_run()), await signed_in(judging)
    page = await visit(visitor, "/new-evaluator?template=groundedness")
    page = await finished_trial(
        visitor, await press(visitor, page, "Try it", others=f"run {run_id[:8]} ", name=" mine ")
    )
    assert ("1 of 1 scored" in text_of(page), await judging.items(EVALUATORS)) == (True, [])
    assert "The answer rests on its sources" in text_of(await press(visitor, page, "Save"))
    assert "there is already an evaluator mine" in text_of(await press(visitor, page, "Save"))
    file = await judging.post(EVALUATORS, templates()["groundedness"].model_dump(exclude_none=True))
    assert (await newest(judging, "mine"))["digest"] == file["version"]["digest"]

    assert set(EvaluatorKind) - set(BLANKS) == {EvaluatorKind.MODEL_TASK}
    typed = {
        EvaluatorKind.JUDGE: {"row_name": "kind", "row_description": "It is kind."},
        EvaluatorKind.CLASSIFIER: {"row_name": ["refund", "other"]},
    }
    for kind in BLANKS:
        page = await visit(visitor, f"/new-evaluator?kind={kind}")
        saved = await press(visitor, page, "Save", name=kind.name, **typed.get(kind, {}))
        expected = "has no check SERVER__FUNCTION" if kind is EvaluatorKind.CODE else "evaluator is saved"
        assert expected in text_of(saved)
