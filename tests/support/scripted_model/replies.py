"""What a script can answer with."""

import json
import secrets
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from engine.usage import Usage
from tests.support.scripted_model.call import Json

_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class Message:
    """A model's message. The server adds the thinking block, the usage and the model's name."""

    content: tuple[Json, ...]
    stop_reason: str


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=lambda: {"content-type": "application/json"})


@dataclass(frozen=True)
class Reply:
    answer: Message | Response | None
    """None closes the connection."""
    usage: Usage | None = None
    model: str | None = None
    delay_seconds: float = 0
    gate: threading.Event | None = None

    def after(self, seconds: float) -> "Reply":
        return replace(self, delay_seconds=seconds)

    def when(self, event: threading.Event) -> "Reply":
        return replace(self, gate=event)

    def waiting(self, since: float, step_seconds: float) -> Iterator[None]:
        """Blocks until the reply is due, yielding at every step and once at the end.

        A long delay takes longer steps, or a benchmark's many held calls would use CPU that it measures.
        """
        while (remaining := since + self.delay_seconds - time.monotonic()) > 0:
            time.sleep(min(remaining, max(step_seconds, (time.monotonic() - since) / 2)))
            yield
        while self.gate and not self.gate.wait(step_seconds):
            yield
        yield


def text(
    text: str, stop_reason: str = "end_turn", *, usage: Usage | None = None, model: str | None = None
) -> Reply:
    content = ({"type": "text", "text": text},) if text else ()
    return Reply(Message(content, stop_reason), usage, model)


def verdict(
    scores: Mapping[str, object],
    explanation: str = "A scripted verdict.",
    evidence: Iterable[str] = (),
    status: str = "scored",
    *,
    usage: Usage | None = None,
    model: str | None = None,
) -> Reply:
    criteria = [{"name": name, "score": score} for name, score in scores.items()]
    body = {"status": status, "explanation": explanation, "evidence": list(evidence), "criteria": criteria}
    return text(json.dumps(body), usage=usage, model=model)


def reasoned_verdict(
    scores: Mapping[str, object],
    explanation: str = "A scripted verdict.",
    evidence: Iterable[str] = (),
    status: str = "scored",
    *,
    reason: str = "A scripted reason.",
    usage: Usage | None = None,
) -> Reply:
    """A verdict in the shape that template 2 asks for."""
    said = {"reason": reason, "evidence": list(evidence)}
    criteria = [{"name": name, **said, "score": score} for name, score in scores.items()]
    return text(json.dumps({"criteria": criteria, "explanation": explanation, "status": status}), usage=usage)


def classification(*choices: str, explanation: str = "It fits.", status: str = "scored") -> Reply:
    return text(
        json.dumps({"status": status, "explanation": explanation, "evidence": [], "choices": choices})
    )


def draft(instructions: str, *examples: int) -> Reply:
    """A judge's new instructions, and the numbers of the cases to make its examples."""
    return text(json.dumps({"instructions": instructions, "examples": examples}))


def user_turn(message: str = "", action: str | None = None) -> Reply:
    """A simulated user's reply. With no message, it ends the conversation."""
    return text(json.dumps({"action": action or ("speak" if message else "goal_met"), "message": message}))


def proposed_kinds(*kinds: tuple[str, Iterable[int]], description: str = "A scripted kind.") -> Reply:
    """Each kind is a name, and the numbers of its examples."""
    listed = [{"name": name, "description": description, "examples": list(cited)} for name, cited in kinds]
    return text(json.dumps({"kinds": listed}))


def tool_use(
    *calls: tuple[str, object], text: str = "", usage: Usage | None = None, model: str | None = None
) -> Reply:
    """Asks for tool calls, each a name and arguments. They get fresh ids every time the reply is sent."""
    content = tuple({"type": "tool_use", "name": name, "input": arguments} for name, arguments in calls)
    said = ({"type": "text", "text": text},) if text else ()
    return Reply(Message((*said, *content), "tool_use"), usage, model)


def error(
    status: int,
    message: str = "A scripted error.",
    retry_after: float | str | None = None,
    *,
    error_code: str | None = None,
) -> Reply:
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    details = {"details": {"error_code": error_code}} if error_code else {}
    body = {
        "type": "error",
        "error": {"type": kind, "message": message, **details},
        "request_id": f"req_{secrets.token_hex(12)}",
    }
    headers = {"content-type": "application/json"}
    if retry_after is not None:
        headers["retry-after"] = str(retry_after)
    return Reply(Response(status, json.dumps(body).encode(), headers))


def json_response(status: int, body: object, **headers: str) -> Reply:
    """Any status and body. An underscore in a header's name stands for a hyphen."""
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(Response(status, json.dumps(body).encode(), {"content-type": "application/json", **named}))


def raw(body: str | bytes, content_type: str = "application/json") -> Reply:
    """A 200 with exactly this body."""
    return Reply(
        Response(200, body.encode() if isinstance(body, str) else body, {"content-type": content_type})
    )


def hang() -> Reply:
    """Holds the call open until the client gives up or the server is reset or stopped."""
    return drop().when(threading.Event())


def drop() -> Reply:
    return Reply(None)
