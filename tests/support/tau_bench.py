"""tau-bench's recorded airline conversations. The data is Sierra's, and is not in this project.

JURAT_TEST_TAU_BENCH names a copy of its `historical_trajectories/gpt-4o-airline.json`, gzipped.
"""

import gzip
import json
import os
import secrets
from pathlib import Path

from tests.support.spans import agent, chat, tool, trace

PATH = os.environ.get("JURAT_TEST_TAU_BENCH")


def conversations():
    """Each has `task_id`, `trial`, `reward`, and in `traj` its messages as OpenAI's API takes them."""
    return json.loads(gzip.decompress(Path(PATH).read_bytes()))


def as_trace(conversation):
    """The spans that an instrumented agent would send, in which each prompt repeats all that came before."""
    messages, steps, calls = conversation["traj"], [], {}
    for number, each in enumerate(messages):
        if each["role"] == "assistant":
            calls |= {call["id"]: call["function"] for call in each.get("tool_calls") or ()}
            said = {"gen_ai.input.messages": messages[:number], "gen_ai.output.messages": [each]}
            steps.append(chat(model="gpt-4o", **{name: json.dumps(value) for name, value in said.items()}))
        elif each["role"] == "tool":
            arguments = json.loads(calls[each["tool_call_id"]]["arguments"]) or None
            steps.append(tool(each["name"], arguments=arguments, result=each["content"]))
    sent = trace(agent(*steps))
    # Real ids and times do not compress, as the builder's would.
    ids = {span.span_id: secrets.token_bytes(8) for span in sent.spans}
    for span in sent.spans:
        span.span_id, span.parent_span_id = ids[span.span_id], ids.get(span.parent_span_id, b"")
        span.start_time_unix_nano += secrets.randbelow(10**6)
        span.end_time_unix_nano += secrets.randbelow(10**6)
    return sent


async def import_all(jurat):
    """Imports the file as a user would. Returns the run ids, in the order of the conversations."""
    ran = await jurat.cli("traces", "import", PATH, "--json", cwd=Path.cwd())
    assert ran.code == 0, ran.err
    return ran.json["run_ids"]
