from tests.support.exports import LANGFUSE, OBSERVATIONS, RUN_ID, SCORE, TRACE, lines


async def test_an_export_in_several_files_is_joined_and_imported_once(jurat, tmp_path):
    for name, rows in {"traces": [TRACE], "observations": OBSERVATIONS, "scores": [SCORE]}.items():
        (tmp_path / f"{name}.jsonl").write_bytes(lines(rows))
    first = await jurat.cli("traces", "import", tmp_path)
    assert (first.code, "Imported 1 run (4 spans) and 1 score from 3 files." in first.out) == (0, True)
    [score] = await jurat.items("/scores", run_id=RUN_ID)
    assert (score["id"], score["value"]) == ("s1", True)
    assert (await jurat.cli("traces", "import", tmp_path, "--json")).json["new_records"] == 0
    assert await jurat.items("/scores") == [score]
    run = await jurat.get(f"/runs/{RUN_ID}")
    assert (run["settled"], run["session_key"], run["model_calls"]) == (True, "chat-1", 2)


async def test_scores_wait_for_a_key_that_may_post_them(jurat):
    narrow = await jurat.with_scopes("ingest")
    ran = await narrow.cli("traces", "import", "-", stdin=lines([LANGFUSE]).decode())
    assert (ran.code, "1 score not stored" in ran.err, "`feedback`" in ran.err) == (1, True, True)
    assert (len(await jurat.items("/runs")), await jurat.items("/scores")) == (1, [])
    answer = (await jurat.request("POST", "/traces/import", content=lines([LANGFUSE]))).json()
    assert (answer["scores"], answer["new_records"], answer["rejections"]) == (1, 0, [])


async def test_a_score_whose_id_is_taken_does_not_stop_the_others(jurat):
    await jurat.score(RUN_ID, "stars", 3, id="s1")
    answer = (
        await jurat.request("POST", "/traces/import", content=lines([SCORE, SCORE | {"id": "s2"}]))
    ).json()
    assert (answer["scores"], answer["rejections"][0]["place"]) == (1, "score s1")
