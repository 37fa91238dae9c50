"""One small run as Langfuse, LangSmith, OpenAI and Anthropic would each record it."""

import json

TRACE_ID = "0af76519-16cd-43dd-8448-eb211c80319c"
RUN_ID = TRACE_ID.replace("-", "")
ASKED = {"role": "user", "content": "Where is order 7?"}
CALL = {"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": '{"order": 7}'}}
CALLED = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "shipped"}
ANSWERED = {"role": "assistant", "content": "It has shipped."}
MESSAGES = [ASKED, CALLED, RESULT, ANSWERED]


def lines(rows):
    return "\n".join(map(json.dumps, rows)).encode()


def _time(second):
    return f"2026-01-05T10:00:0{second}.000Z"


def _observation(number, kind, name, given, returned, **more):
    return {
        **{"id": f"{number:016x}", "traceId": TRACE_ID, "type": kind, "name": name},
        **{"startTime": _time(number), "endTime": _time(number + 1), "input": given, "output": returned},
        **{"parentObservationId": f"{1:016x}", "level": "DEFAULT", **more},
    }


_USED = {"model": "gpt-4o", "usageDetails": {"input": 100, "output": 10}, "costDetails": {"total": 0.001}}
OBSERVATIONS = [
    _observation(1, "SPAN", "support", None, None, parentObservationId=None, endTime=_time(5)),
    _observation(2, "GENERATION", "chat", [ASKED], CALLED, **_USED),
    _observation(3, "TOOL", "lookup", {"order": 7}, "shipped"),
    _observation(4, "GENERATION", "chat", MESSAGES[:3], ANSWERED, **_USED),
]
SCORE = {"id": "s1", "traceId": TRACE_ID, "name": "thumbs", "value": 1, "dataType": "BOOLEAN"}
TRACE = {
    **{"id": TRACE_ID, "timestamp": _time(1), "name": "support", "public": False, "tags": ["web"]},
    **{"sessionId": "chat-1", "userId": "ada", "release": "1.2"},
}
LANGFUSE = {**TRACE, "observations": OBSERVATIONS, "scores": [SCORE]}


def _run(number, kind, name, inputs, outputs, **more):
    return {
        **{"id": f"{TRACE_ID[:-1]}{number}", "trace_id": TRACE_ID, "parent_run_id": TRACE_ID},
        **{"run_type": kind, "name": name, "inputs": inputs, "outputs": outputs, "session_id": "a-project"},
        **{"start_time": _time(number)[:-1], "end_time": _time(number + 1)[:-1], **more},
    }


_BILLED = {"prompt_tokens": 100, "completion_tokens": 10, "total_cost": "0.001"}
RUNS = [
    _run(1, "chain", "support", {"question": ASKED["content"]}, {"output": ANSWERED["content"]})
    | {"id": TRACE_ID, "parent_run_id": None, "end_time": _time(5), "prompt_tokens": 200}
    | {"extra": {"metadata": {"thread_id": "chat-1", "user_id": "ada", "revision_id": "1.2"}}},
    _run(2, "llm", "chat", {"messages": [ASKED]}, {"choices": [{"message": CALLED}]}, **_BILLED),
    _run(3, "tool", "lookup", {"input": "{'order': 7}"}, {"output": "shipped"}),
    _run(4, "llm", "chat", {"messages": MESSAGES[:3]}, {"choices": [{"message": ANSWERED}]}, **_BILLED),
]
