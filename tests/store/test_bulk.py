import sqlalchemy as sa

from store.bulk import among
from store.tables.tenancy import projects as project_rows
from store.tenancy import projects

ODD = ['a "quoted" name', "back\\slash", "{1,2}", "null", "7", "naïve 🙂"]


async def test_among_matches_text_exactly_however_many_values_there_are(db):
    name = project_rows.c.name
    async with db.write() as conn:
        for each in (*ODD, "other"):
            await projects.create_organisation(conn, each, each)
        for values, found in (([], []), (ODD, ODD), ([*map(str, range(100_000))], ["7"])):
            assert sorted(await conn.scalars(sa.select(name).where(among(conn, name, values)))) == sorted(
                found
            )
