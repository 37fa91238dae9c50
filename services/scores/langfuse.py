"""Taking the scores that Langfuse's SDKs send. One that is refused does not stop the rest of its batch."""

from collections.abc import Sequence

from pydantic import JsonValue, ValidationError

from engine.access import Caller
from engine.validation import Invalid, field_errors
from services.context import Context
from services.problems import Problem
from services.scores import outside
from services.scores.outside import NewScore

MAX_SCORES = 1000
_FIELDS = {
    "id": "id",
    "name": "name",
    "value": "value",
    "comment": "comment",
    "traceId": "run_id",
    "observationId": "span_id",
    "sessionId": "session_key",
}
_THEIR_NAMES = {ours: theirs for theirs, ours in _FIELDS.items()}
_FREE_TEXT = ("TEXT", "CORRECTION")


async def post_all(ctx: Context, caller: Caller, bodies: Sequence[JsonValue]) -> list[str | Invalid]:
    """Stores the scores. Returns for each its id, or why it was refused."""
    if len(bodies) > MAX_SCORES:
        raise Invalid("body", f"A batch holds at most {MAX_SCORES:,} scores.")
    results: list[str | Invalid] = []
    for body in bodies:
        try:
            score = await outside.masked(ctx, caller, _translate(body))
            async with ctx.db.write() as conn:
                results.append((await outside.store(conn, caller, score)).score.score_id)
        except Invalid as error:
            results.append(error)
        except Problem as problem:
            results.append(Invalid("id", problem.detail))
    return results


def _translate(body: JsonValue) -> NewScore:
    if not isinstance(body, dict):
        raise Invalid(
            "body", "Jurat takes only scores here. Send traces over OpenTelemetry, as SDK 3 and later do."
        )
    if body.get("dataType") in _FREE_TEXT:
        raise Invalid(
            "dataType", "Jurat takes BOOLEAN, NUMERIC and CATEGORICAL scores. Put text in `comment`."
        )
    fields = {ours: body[theirs] for theirs, ours in _FIELDS.items() if body.get(theirs) is not None}
    if "run_id" in fields:
        fields.pop("session_key", None)
    if body.get("dataType") == "BOOLEAN":
        if fields.get("value") not in (0, 1):
            raise Invalid("value", "A BOOLEAN score is 0 or 1.")
        fields["value"] = bool(fields["value"])
    try:
        return NewScore.model_validate(fields)
    except ValidationError as error:
        first = field_errors(error.errors())[0]
        raise Invalid(_THEIR_NAMES.get(first.field, first.field), first.reason) from None
