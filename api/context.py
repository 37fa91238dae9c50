"""What the use cases in `api/services/` work with."""

from dataclasses import dataclass
from typing import Annotated

from engine.traces.reader import RunReader
from fastapi import Depends, Request

from engine.options import Options
from store.database import Database


@dataclass(frozen=True)
class Context:
    db: Database
    options: Options
    reader: RunReader


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


AppContext = Annotated[Context, Depends(_context)]
