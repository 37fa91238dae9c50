"""The chore that keeps the summaries' tallies up with the ledger."""

from activities.resources import Resources
from store import tallies


async def fold_tallies(res: Resources) -> None:
    async with res.db.read() as conn:
        behind = await tallies.has_untallied(conn)
    while behind:
        async with res.db.write() as conn:
            behind = await tallies.fold(conn) == tallies.FOLD_PAGE
