"""A save that names the revision it is based on is refused once someone else has saved."""


async def test_a_stale_save_does_not_allow_again_what_was_denied_meanwhile(jurat):
    allow, deny = ({"model_transcript": {"read": cell}} for cell in ("allow", "deny"))
    await jurat.request("PUT", "/content-policy", json=allow)
    seen = {"If-Match": (await jurat.request("GET", "/content-policy")).headers["etag"]}
    saved = await jurat.request("PUT", "/content-policy", json=deny, headers=seen)
    stale = await jurat.request("PUT", "/content-policy", json=allow, headers=seen)
    current = await jurat.request("GET", "/content-policy")
    assert (saved.status_code, stale.status_code, stale.json()["code"]) == (200, 412, "changed_meanwhile")
    assert (current.json(), current.headers["etag"]) == (saved.json(), saved.headers["etag"])


async def test_retention_is_not_saved_over_a_change_that_was_not_seen(jurat):
    seen = {"If-Match": (await jurat.request("GET", "/retention")).headers["etag"]}
    for days, status in ((7, 200), (90, 412)):
        sent = await jurat.request("PUT", "/retention", seen, json={"content_retention_days": days})
        assert sent.status_code == status
    assert (await jurat.get("/retention"))["project"]["content_retention_days"] == 7
