import gzip

from cli import trace_files
from engine.traces.records import Record, Signal
from tests.support.captures import capture
from tests.support.spans import agent, chat, support_run, trace


async def test_a_run_spread_over_several_files_is_imported_and_shown(jurat):
    case = capture("otel-openai-v2/tool-error")
    [truth] = case.truth["runs"]
    imported = await jurat.cli("traces", "import", *case.files)
    assert (imported.code, f"jurat runs show {truth['run_id']}" in imported.out) == (0, True)
    await jurat.set_policy()
    shown = (await jurat.cli("runs", "show", truth["run_id"], "--content")).out
    assert all(
        text in shown for text in ("  execute_tool lookup_order", "1,597 in, 151 out", truth["answer"])
    )


async def test_import_keeps_what_it_can_read_and_names_what_it_cannot(jurat, tmp_path):
    rootless = trace(agent(chat()), parent_span_id="ab" * 8)
    (tmp_path / "good.pb.gz").write_bytes(gzip.compress(rootless.body()))
    (tmp_path / "bad.json").write_text('{"resourceSpans":\n[,')
    ran = await jurat.cli("traces", "import", tmp_path, "missing.json")
    assert (ran.code, "Imported 1 run (2 spans) from 1 file." in ran.out) == (1, True)
    assert "bad.json: line 2, column 2" in ran.err
    assert "missing.json: No such file" in ran.err
    run = await jurat.get(f"/runs/{rootless.run_id}")
    assert (run["settled"], run["has_root"]) == (True, False)


async def test_runs_are_listed_grouped_and_reprocessed(jurat):
    await jurat.ingest(support_run(app__release="1.0"))
    failed = await jurat.ingest(support_run(app__release="[bold]2.0", error="boom"))
    listed = (await jurat.cli("runs", "list", "--where", "status=failed", "--since", "1h", "--json")).json
    assert [run["run_id"] for run in listed["items"]] == [failed]
    assert "[bold]2.0" in (await jurat.cli("runs", "list", "--group-by", "release")).out
    assert (await jurat.cli("traces", "reprocess", "--json")).json == {"runs": 2}


def test_only_a_run_too_large_for_one_request_is_split_and_it_settles_last():
    def run(name, count):
        return [Record(name, str(n), Signal.TRACES, b"", b"", b"") for n in range(count)]

    requests = trace_files.split([run("a", 6000), run("b", 6000), run("c", 15_000), run("d", 1)])
    assert [(len(records), settle) for records, settle in requests] == [
        (6000, True),
        (6000, True),
        (10_000, False),
        (5001, True),
    ]
