"""The pages about datasets and experiments, in a browser."""

import pytest
from playwright.async_api import expect

from tests.api.console.test_browser import sign_in
from tests.support.accessibility import page_faults
from tests.support.console import two_experiments
from tests.support.spans import support_run

pytestmark = pytest.mark.slow


async def test_a_dataset_is_made_by_keyboard_and_a_regression_is_followed_to_its_answers(page, judging):
    name, faults = "long" * 25, []

    async def press(role, text):
        await page.get_by_role(role, name=text).first.press("Enter")

    async def shows(text):
        await expect(page.locator("main")).to_contain_text(text)
        faults.extend(await page_faults(page))

    await two_experiments(judging, items=4)
    run_id = await judging.ingest(support_run())
    await sign_in(page, judging, "/console/upload-dataset")
    file = {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": f"id,input\n{name},{name * 9}".encode()}
    await page.locator("[type=file]").set_input_files(file)
    await press("button", "Upload")
    await shows("Stored as")

    await page.goto(f"/console/add-to-dataset?run={run_id}")
    await page.get_by_label("Dataset").fill(name)
    await page.keyboard.press("Enter")
    await shows("This makes version 2")
    await press("button", "Add 1 run")
    await shows("1 run added")
    await press("link", f"{name}@2")
    await shows("2 items")
    await press("link", run_id[:8])
    await shows("Recorded call")

    await page.goto("/console/experiments/after?baseline=before")
    await shows("2 items got worse")
    await press("link", "Worse")
    await shows("Items of after")
    assert faults == []
