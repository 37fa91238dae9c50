"""Browsing, uploading and deleting datasets, and adding runs to one."""

import re
from html import unescape

from tests.support.console import links, signed_in, text_of, two_experiments
from tests.support.experiments import dataset, item
from tests.support.spans import agent, chat, support_run, tool, trace

NEVER = {"assertions": [{"field": "run.tool_calls", "op": "gte", "number": 5}]}


def asking(question):
    return trace(agent(chat(question=question, answer="It is late.")))


def form_of(page):
    """The hidden fields of the form that adds the runs."""
    form, fields = (
        re.search(r'<form[^>]*method="post" action="/console/add-to.*?</form>', page.text, re.S),
        {},
    )
    for name, value in re.findall(r'name="(\w+)" value="([^"]*)"', form[0]):
        fields.setdefault(name, []).append(unescape(value))
    return fields


async def test_items_are_paged_found_by_id_and_shown_as_the_policy_allows(judging):
    run_id = await judging.ingest(support_run())
    replay = {
        "id": "Refund/50% off?",
        "history": [{"role": "user", "content": "It broke."}],
        "recorded_tool_calls": [{"name": "lookup", "arguments": {"order": "A-7"}, "result": "shipped"}],
        "source_run_id": run_id,
    }
    await dataset(judging, 1)
    await dataset(judging, [*map(item, range(60)), item(60, **replay)])
    visitor = await signed_in(judging)
    assert "cases@2 61 items" in await visitor.read("/datasets")
    assert re.search("Version 1 1 item.*Version 2 newest 61", await visitor.read("/datasets/cases/versions"))
    assert len(links(await visitor.get("/datasets/cases@1"), r"item-\d+")) == 1
    first = await visitor.get("/datasets/cases?id=item")
    second = await visitor.get("/datasets/cases" + unescape(re.search('"next" href="(.*?)"', first.text)[1]))
    assert [len(links(page, r"item-\d+|Refund.*")) for page in (first, second)] == [50, 10]
    assert "Write a number from 1 to 2" in text_of(await visitor.get("/datasets/cases?version=9"))
    assert "No items match" in await visitor.read("/datasets/cases?id=_")
    assert len(links(await visitor.get("/datasets/cases?id=%25"), r"item-\d+|Refund.*")) == 1

    [path] = links(await visitor.get("/datasets/cases?id=+refund/+"), "Refund.*")
    page = await visitor.get(path)
    assert re.search("It broke.*question-60.*lookup.*A-7.*shipped", text_of(page))
    assert links(page, "Open the run.*") == [f"/runs/{run_id}"]
    assert "cases@2" in [each["target"] for each in await judging.items("/audit", action="content")]
    await judging.set_policy(tool_arguments={"read": "deny"}, model_transcript={"read": "allow"})
    assert "tool calls are withheld" in (text := await visitor.read(path)) and "A-7" not in text
    await judging.set_policy(model_transcript={"read": "deny"})
    for each in (path, "/datasets/cases"):
        assert "withheld" in (text := await visitor.read(each)) and "question-" not in text
    await judging.allow_judging()
    await judging.request("DELETE", f"/runs/{run_id}/content", params={"copies": True})
    assert "has been erased" in (text := await visitor.read(path)) and "It broke" not in text
    assert (await (await signed_in(await judging.server.project())).get(path)).status_code == 404


async def test_an_upload_is_read_as_the_command_reads_it_and_a_bad_one_keeps_the_form(jurat):
    visitor = await signed_in(jurat)

    async def upload(file_name, data, **fields):
        sent = {"data": {"csrf": visitor.csrf, **fields}, "files": {"file": (file_name, data)}}
        return await visitor.request("POST", "/upload-dataset", **sent)

    sheet = "\ufeffSubject;topic\r\nWhere is it?;delivery\r\n".encode()
    refused = await upload("My tickets.csv", sheet, name="tickets")
    assert (refused.status_code, 'value="tickets"' in refused.text) == (400, True)
    assert "--map" not in refused.text and "input=COLUMN" in refused.text
    for outcome in ("Stored as My-tickets@1", "already My-tickets@1"):
        page = text_of(await upload("My tickets.csv", sheet, columns=" input=Subject \r\n"))
        assert outcome in page and "Kept as metadata: topic" in page
    assert "Save it as .jsonl" in text_of(await upload("tickets.xlsx", sheet))
    assert "Dataset: Write up to" in text_of(await upload("a.csv", sheet, name="two words"))
    assert "File: Choose one" in text_of(await visitor.post("/upload-dataset"))
    large = b"input\n" + (b"x" * 100_000 + b"\n") * 15
    assert "with 15 items" in text_of(await upload("large.csv", large, name="My-tickets@1"))
    assert "over 16 MiB" in text_of(await upload("large.csv", large * 12))
    assert [each["dataset_id"] for each in await jurat.items("/datasets")] == ["My-tickets"]


async def test_deleting_takes_the_name_and_consent_to_lose_the_experiments(jurat):
    await two_experiments(jurat, items=2)
    visitor, path = await signed_in(jurat), "/datasets/orders/delete"
    assert "Also delete the 2 experiments" in await visitor.read(path)
    assert "Type orders to" in text_of(await visitor.post(path, typed="order", with_experiments="yes"))
    assert "Tick the box" in text_of(await visitor.post(path, typed="orders"))
    assert len(await jurat.items("/datasets")) == 1
    page = await visitor.follow(await visitor.post(path, typed=" orders", with_experiments="yes"))
    assert "is deleted" in text_of(page) and await jurat.items("/experiments") == []


async def test_ticked_runs_are_shown_first_and_added_once_and_the_rest_say_why_not(judging):
    traces = (asking("Where is A-1?"), asking("Where is A-1?"), trace(agent(tool("lookup"))))
    ticked = "&".join([*[f"run={await judging.ingest(each)}" for each in traces], f"run={'0' * 32}"])
    visitor = await signed_in(judging)
    unnamed = await visitor.read(f"/add-to-dataset?{ticked}")
    assert re.search("Name a dataset.*1 run to add.*Where is A-1.*3 runs left out", unnamed)
    preview = await visitor.get(f"/add-to-dataset?{ticked}&dataset=+late+&tags=a,+b")
    assert "This makes a new dataset, late" in text_of(preview) and await judging.items("/datasets") == []
    added = text_of(await visitor.post("/add-to-dataset", **form_of(preview)))
    assert re.search("late@1 is made.*1 run added.*the same case as.*cannot be an item.*no such run", added)
    assert "Where is" not in added, "this page does not refresh, so it must hold no content"
    again = text_of(await visitor.post("/add-to-dataset", **form_of(preview)))
    assert "Nothing was added. late@1 still has 1 item" in again and "already there" in again
    [stored] = await judging.items("/datasets/late/versions/1/items")
    assert (stored["input"], stored["tags"]) == ("Where is A-1?", ["a", "b"])

    await judging.set_policy(model_transcript={"read": "deny"})
    denied = await visitor.get(f"/add-to-dataset?{ticked}")
    assert (denied.status_code, "Where is" in denied.text) == (403, False)


async def test_a_filter_adds_only_the_runs_that_were_shown_and_a_bad_one_stays_on_the_page(judging):
    busy = await judging.evaluator(NEVER, "busy")
    first, second = [await judging.ingest(asking(f"Where is A-{n}?")) for n in (1, 2)]
    await judging.result(busy, first)
    visitor, path = await signed_in(judging), "/add-to-dataset?dataset=late&evaluator_id=busy"
    preview = await visitor.get(f"{path}&version=1&label=fail&since=24h")
    assert links(preview, "[0-9a-f]{8}") == [f"/runs/{first}"]
    assert "No runs match" in await visitor.read(f"{path}@1&label=pass")
    await judging.result(busy, second)
    moved = await visitor.post("/add-to-dataset", **form_of(preview))
    assert "Other runs match now" in text_of(moved) and await judging.items("/datasets") == []
    address = unescape(re.search('data-address="/console([^"]*)"', moved.text)[1])
    assert "2 runs to add" in await visitor.read(address) and 'data-refresh="60"' in moved.text
    await judging.result(busy, await judging.ingest(asking("It came after the preview.")))
    assert "has 2 items" in text_of(await visitor.post("/add-to-dataset", **form_of(moved)))

    faults = {
        "&since=soon": "Since: 'soon' is not a time",
        "&since=1h&until=2h": "must come before",
        "&limit=0": "At most: Write a whole number",
        "@one": "Version: Write a whole number",
        "!": "Evaluator: Write its name",
        "x": "no evaluator busyx",
        "&run=abc": "32 hex digits",
    }
    for query, message in faults.items():
        page = await visitor.get(path + query)
        assert message in text_of(page) and 'name="dataset" value="late"' in page.text
