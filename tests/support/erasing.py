from urllib.parse import quote

import sqlalchemy as sa

from store.tables.audit import audit_entries
from tests.support.waiting import until


async def start_erasing(jurat, user_id):
    response = await jurat.request("DELETE", f"/users/{quote(user_id, safe='')}/content")
    assert response.status_code == 202, response.text
    assert response.headers["Location"] == f"/api/v1/erasures/{response.json()['erasure_id']}"
    return response.json()


async def finished(jurat, receipt, **removed):
    """Waits until the erasure has finished, and has removed so many."""

    async def read():
        found = await jurat.get(f"/erasures/{receipt['erasure_id']}")
        return found["state"] == "finished" and removed.items() <= found["removed"].items() and found

    return await until(read)


async def erase_user(jurat, user_id):
    return await finished(jurat, await start_erasing(jurat, user_id))


async def audited(jurat, *prefixes):
    """The action and target of the project's audit entries whose action begins so."""
    query = sa.select(audit_entries.c.action, audit_entries.c.target).order_by(audit_entries.c.serial)
    async with jurat.server.db.read() as conn:
        rows = await conn.execute(query.filter_by(project_id=jurat.project.project_id))
    return [(action, target) for action, target in rows if action.startswith(prefixes)]
