"""Storing the scores of an imported file. One that is refused does not stop the rest."""

from collections.abc import Sequence

from engine.access import Caller, Scope
from engine.traces.imports.scores import ImportedScore
from engine.traces.records import Rejection
from services.context import Context
from services.problems import Problem
from services.scores import outside
from services.scores.outside import NewScore

_PER_TRANSACTION = 100
_NO_SCOPE = (
    "this key lacks the `feedback` scope, which scores need. Make a key with "
    "`jurat keys create importer --scope ingest --scope feedback` and import again, which repeats no run"
)
_ID_TAKEN = "a score of another subject or name already has its id"


async def store_all(
    ctx: Context, caller: Caller, scores: Sequence[ImportedScore]
) -> tuple[int, list[Rejection]]:
    """Stores the scores in order. Returns how many it stored, and why it refused the others."""
    if scores and Scope.FEEDBACK not in caller.scopes:
        return 0, [Rejection(f"all scores ({len(scores):,})", _NO_SCOPE)]
    refused = []
    for start in range(0, len(scores), _PER_TRANSACTION):
        some = (NewScore.model_validate(vars(score)) for score in scores[start : start + _PER_TRANSACTION])
        masked = [await outside.masked(ctx, caller, score) for score in some]
        async with ctx.db.write() as conn:
            for score in masked:
                try:
                    await outside.store(conn, caller, score)
                except Problem:
                    refused.append(Rejection(f"score {score.id}", _ID_TAKEN))
    return len(scores) - len(refused), refused
