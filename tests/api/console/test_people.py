"""People who sign in through an OpenID Connect provider."""

import json
import re
import time
from contextlib import aclosing
from datetime import timedelta
from html import unescape
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from playwright.async_api import expect

from engine.access import Scope
from engine.people import Role
from store.database import now
from store.tables.audit import audit_entries
from store.tables.tenancy import sign_ins
from store.tenancy import keys, projects
from tests.api.console.test_guards import TWINS
from tests.support.client import COMPLETED, GROUNDED, Jurat
from tests.support.console import Visitor, text_of, waiting_call
from tests.support.databases import fresh_database
from tests.support.identity_provider import identity_provider
from tests.support.leaks import leaks
from tests.support.receiver import Receiver
from tests.support.scripted_model import replies
from tests.support.server import Server
from tests.support.spans import support_run
from tests.support.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning:oidc_provider_mock")]

CLIENT_SECRET = "planted-client-secret"
CONFIG = """
[sign_in]
issuer = "{issuer}"
client_id = "jurat"
client_secret = "{secret}"
lifetime_minutes = 30

[sign_in.projects.shop]
viewer.groups = ["viewers"]
reviewer.groups = ["reviewers"]
approver = {{ groups = ["approvers"], addresses = ["Keeper@example.com"] }}
editor.groups = ["editors"]
admin.groups = ["admins"]

[sign_in.projects.helpdesk]
viewer.groups = ["approvers"]
admin.groups = ["helpdesk-admins"]

[sign_in.projects.misspelt]
viewer.groups = ["strays"]

[tool_servers.test.tools]
flood = {{ requires_approval = true, approvers = 2 }}
flaky_hint = {{ requires_approval = true, people_only = true }}

[webhooks.chat]
url = "{hook}"
secret = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
events = ["approval.requested"]
"""


@pytest.fixture(scope="module")
async def deployment(tmp_path_factory, temporal, scripted_model, migrated_template):
    folder, clients = tmp_path_factory.mktemp("people"), {}
    with (
        identity_provider() as provider,
        Receiver() as hook,
        fresh_database(folder, template=migrated_template) as url,
    ):
        config = CONFIG.format(issuer=provider.url, secret=CLIENT_SECRET, hook=hook.url)
        async with aclosing(Server(folder, url, scripted_model.url, temporal.address, config)) as server:
            await server.start()
            for name in ("shop", "helpdesk"):
                async with server.db.write() as conn:
                    project, key = await projects.create_organisation(conn, name, name), keys.new_secret()
                    await keys.add(conn, project.project_id, "test", Scope, key)
                clients[name] = await Jurat(server, key, project).allow_judging()
            yield SimpleNamespace(server=server, provider=provider, hook=hook, **clients)


@pytest.fixture
def company(deployment, model):
    url = deployment.server.url
    yield deployment
    deployment.provider.reset()
    deployment.server.url = url


async def register(company, name, *groups, **claims):
    claims = {"email": f"{name}@example.com", "email_verified": True, "groups": groups} | claims
    given = {claim: value for claim, value in claims.items() if value is not None}
    (await company.server.http.put(f"{company.provider.url}/users/{name}", json=given)).raise_for_status()


async def way_back(visitor, name, next="", **form):
    """Goes to the provider and signs in there. Gives the console's path that the provider leads back to."""
    away = await visitor.get(f"/sign-in/start?{urlencode({'next': next})}")
    back = await visitor.server.http.post(away.headers["location"], data={"sub": name, **form})
    return back.headers["location"].partition("/console")[2]


async def arrive(company, name, *groups, next="", **claims):
    await register(company, name, *groups, **claims)
    visitor = Visitor(company.server)
    return visitor, await visitor.follow(await visitor.get(await way_back(visitor, name, next)))


async def rows(company, table):
    async with company.server.db.read() as conn:
        return (await conn.execute(table.select().order_by(*table.primary_key))).all()


async def test_a_link_to_an_approval_leads_through_the_provider_and_the_call_is_approved_by_name(
    company, page, model
):
    approval, url = await waiting_call(company.shop, model), company.server.url
    model.enqueue(replies.verdict({"grounded": 0.95}, "The order system confirms it."))
    await register(company, "approver", "approvers")
    link = f"{url}/console/approvals/{approval['approval_id']}"
    [message] = await until(lambda: company.hook.posts)
    assert json.loads(message.body)["data"]["url"] == f"{link}?project=shop"
    await page.goto(link)  # Even without the name, it opens in shop, though helpdesk comes first.
    await page.get_by_role("link", name="Sign in with your company account").click()
    await page.get_by_placeholder("sub").fill("approver")
    await page.get_by_role("button", name="Authorize").click()
    await expect(page.locator("#call")).to_contain_text("A-1042")
    await expect(page.locator(".who")).to_contain_text("approver@example.com")

    other = await page.context.new_page()
    await other.goto(f"{url}/console")
    await other.get_by_title("Switch to another project").click()
    await other.get_by_role("link", name="helpdesk").click()
    await expect(other.locator(".switcher summary")).to_contain_text("helpdesk")

    await page.bring_to_front()
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator("#call")).to_contain_text("by approver@example.com")
    await expect(page.locator("#verdict")).to_contain_text("The order system confirms it.")
    decided = await company.shop.get(f"/evaluation/approvals/{approval['approval_id']}")
    assert (decided["state"], decided["decided_by"]) == ("approved", "approver@example.com")
    await other.get_by_role("link", name="Runs", exact=True).click()
    await other.wait_for_url("**/console/runs?project=helpdesk")


async def test_a_token_that_fails_a_check_signs_nobody_in(company):
    for claims, signer, said in [
        ({"nonce": "another"}, None, "(nonce)"),
        ({"nonce": None}, None, "(nonce)"),
        ({"aud": "another"}, None, "(audience)"),
        ({"iss": "https://other.invalid"}, None, "another issuer"),
        ({"exp": int(time.time()) - 90}, None, "has expired"),
        ({}, "other", "signature is not the provider's"),
        ({}, "none", "refused the identity provider's token"),
    ]:
        company.provider.claims, company.provider.signer = claims, signer
        visitor, page = await arrive(company, "admin", "admins")
        assert (page.status_code, said in text_of(page)) == (401, True), text_of(page)
        assert "jurat_console" not in visitor.cookies
    # Signed again unspoiled, and without the claims that some providers give only at their userinfo route.
    company.provider.claims, company.provider.signer = {"groups": None, "email_verified": None}, None
    assert "Sign out" in (await arrive(company, "admin", "admins"))[1].text


async def test_only_the_browser_that_began_a_sign_in_can_finish_it_and_only_once(company):
    await register(company, "viewer", "viewers")
    visitor, other = Visitor(company.server), Visitor(company.server)
    first, second = [await way_back(visitor, "viewer", f"/console/{tab}") for tab in ("runs", "review")]
    await way_back(other, "viewer")
    wrong_end = re.sub(r"(state=\w{12})\w+", r"\1abc", first)
    for who, path in [(other, first), (visitor, wrong_end), (visitor, re.sub(r"state=\w+", "", first))]:
        page = await who.get(path)
        assert (page.status_code, "another browser" in page.text) == (400, True)
        assert "jurat_console" not in who.cookies
    assert "You declined" in (await other.get(await way_back(other, "viewer", action="deny"))).text
    assert (
        "jurat_console" not in (await other.get(re.sub(r"state=\w+", "error=x", first))).headers["set-cookie"]
    )
    other.cookies = dict(visitor.cookies)
    assert (await visitor.get(second)).headers["location"] == "/console/review"
    assert (await visitor.get(first)).headers["location"] == "/console/runs"
    assert "already used" in (await other.get(first)).text
    elsewhere = await visitor.get(await way_back(visitor, "viewer", "https://other.invalid/console"))
    assert elsewhere.headers["location"] == "/console"


async def test_someone_without_a_role_or_a_verified_address_gets_nothing_and_is_told_why(company):
    for name, groups, claims, said in [
        ("stranger", ["others", "strays"], {}, "stranger@example.com, but you have no role"),
        ("keeper", [], {"email_verified": False}, "is not verified"),
        ("keeper", ["admins"], {"email_verified": "false"}, "is not verified"),
        ("keeper", [], {"email_verified": None}, "does not say that keeper@example.com is verified"),
        ("keeper", [], {"email": "\u212aeeper@example.com"}, "no role"),
        ("nameless", ["admins"], {"email": None}, "no email address"),
    ]:
        visitor, page = await arrive(company, name, *groups, **claims)
        assert (page.status_code, said in text_of(page)) == (403, True), text_of(page)
        assert "jurat_console" not in visitor.cookies
    assert "keeper@example.com" in text_of((await arrive(company, "keeper", email="KEEPER@example.com"))[1])


async def test_each_role_may_change_what_its_name_says_and_no_more(company):
    run_id, allowed = await company.shop.ingest(support_run()), {}
    changes = {route.removeprefix("POST ") for route in TWINS if route.startswith("POST")}
    for role in Role:
        visitor, _ = await arrive(company, role, f"{role}s")
        assert ("arrives Friday" in await visitor.read(f"/runs/{run_id}?project=shop")) == (role != "viewer")
        pages = {path: await visitor.post(path, project="shop") for path in changes}
        allowed[role] = {path for path, page in pages.items() if "Your role lacks" not in page.text}
    await company.shop.allow_judging()

    def under(*sections):
        return {path for path in changes if path.split("/")[1] in sections}

    assert allowed == {
        "viewer": set(),
        "reviewer": under("review"),
        "approver": under("approvals"),
        "editor": under("review", "runs", "evaluations", "evaluators", "experiments")
        | under("datasets", "upload-dataset", "add-to-dataset"),
        "admin": changes,
    }


async def test_labels_versions_and_keys_record_the_person_whose_id_outlasts_their_address(company):
    shop = company.shop
    await shop.result(await shop.evaluator(COMPLETED, "done"), await shop.ingest(support_run()))
    reviewer, _ = await arrive(company, "reviewer", "reviewers")
    draw = await reviewer.follow(await reviewer.post("/review/next", project="shop", evaluator="done@1"))
    path = draw.url.path.removeprefix("/console")
    await reviewer.post(f"{path}/label", project="shop", label="pass", reviewer="admin@example.com")
    assert [each["reviewer"] for each in await shop.items("/evaluation/labels")] == ["reviewer@example.com"]

    admin, _ = await arrive(company, "owner", "admins")
    form = await admin.follow(await admin.get("/evaluators/done/draft"))
    config = unescape(re.search(r'<textarea[^>]*name="config"[^>]*>(.*?)</textarea>', form.text, re.S)[1])
    saved = await admin.follow(await admin.post("/evaluators/done/draft/save", project="shop", config=config))
    assert "by owner@example.com" in text_of(saved)
    first, second = await shop.items("/evaluation/evaluators/done/versions")
    person = second["created_by"]
    assert (first["created_by"]["kind"], person["kind"], first["digest"]) == (
        "key",
        "person",
        second["digest"],
    )

    admin, _ = await arrive(company, "owner", "admins", email="renamed@example.com")
    made = await admin.post("/settings/keys", project="shop", name="own", scope=["admin", "approve"])
    own = Jurat(company.server, re.search("jurat_[0-9a-f]{48}", made.text)[0])
    derived = await own.with_scopes("approve")
    async with company.server.db.read() as conn:
        callers = [await keys.authenticate(conn, each.key) for each in (own, derived, shop)]
    assert [each.accountable_id for each in callers] == [*[person["actor_id"]] * 2, callers[2].key_id]
    assert {each.actor.kind for each in callers} == {"key"}
    assert "own (renamed@example.com)" in (await shop.cli("keys", "list")).out


async def test_a_form_acts_in_the_project_of_its_page_and_no_other_project_opens(company):
    visitor, _ = await arrive(company, "both", "admins", "helpdesk-admins", next="/console?project=shop")
    await visitor.read("?project=helpdesk")
    await visitor.post("/settings/keys", project="shop", name="from-the-old-tab", scope="read")
    unnamed = await visitor.post("/settings/keys", name="from-nowhere", scope="read")
    assert unnamed.status_code == 404
    for client, made in ((company.shop, ["from-the-old-tab"]), (company.helpdesk, [])):
        assert [key["name"] for key in await client.items("/keys") if "from-" in key["name"]] == made

    run_id = await company.shop.ingest(support_run())
    theirs = await company.shop.result(await company.shop.evaluator(COMPLETED, "theirs"), run_id)
    outsider, _ = await arrive(company, "outsider", "helpdesk-admins")
    for path in (f"/runs/{run_id}", f"/evaluations/{theirs['evaluation_id']}", "/runs?project=shop"):
        page = await outsider.follow(await outsider.get(path))
        assert (page.status_code, "shop" in page.text) == (404, False)
    assert (await outsider.post("/settings/keys", project="shop", name="x", scope="read")).status_code == 404
    await outsider.sign_in(company.helpdesk.key)
    assert "to another project" in (await outsider.get("/runs?project=shop")).text


async def test_a_sign_in_is_audited_keeps_no_token_and_ends_in_its_stated_time(company):
    visitor, _ = await arrive(company, "leaver", "approvers")
    await visitor.post("/sign-out", project="shop")
    entries = [each for each in await rows(company, audit_entries) if each.actor == "leaver@example.com"]
    assert [(each.action, each.project_id, each.actor_kind, each.after) for each in entries] == [
        (action, client.project.project_id, "person", {"roles": [role]})
        for action in ("sign_in.started", "sign_in.ended")
        for client, role in ((company.helpdesk, "viewer"), (company.shop, "approver"))
    ]

    visitor, _ = await arrive(company, "leaver", "approvers")
    stored = await rows(company, sign_ins)
    places = {"log": company.server.logs(), "rows": str([*stored, *await rows(company, audit_entries)])}
    for secret in (CLIENT_SECRET, visitor.cookies["jurat_console"], *company.provider.secrets):
        assert leaks(secret, places) == {}

    [own] = [each for each in stored if each.person and each.person.subject == "leaver"]
    assert timedelta(minutes=25) < own.expires_at - now() <= timedelta(minutes=30)
    async with company.server.db.write() as conn:
        await conn.execute(
            sign_ins.update().filter_by(token_digest=own.token_digest).values(expires_at=now())
        )
    assert "Your sign-in has expired" in await visitor.read("/runs")
    assert "no role" in (await arrive(company, "leaver"))[1].text


async def test_another_process_finishes_a_sign_in_and_applies_its_own_mapping_at_once(company):
    removed, _ = await arrive(company, "editor", "editors")
    await register(company, "viewer", "viewers")
    visitor = Visitor(company.server)
    back = await way_back(visitor, "viewer")
    file = company.server.folder / "jurat.toml"
    file.write_text(file.read_text().replace('editor.groups = ["editors"]', ""))
    company.server.configure(public_url=company.server.url)
    await company.server.start("serve")
    assert "Sign out" in (await visitor.follow(await visitor.get(back))).text
    assert "editor@example.com, but you have no role" in await removed.read("/runs")


async def test_while_the_provider_is_down_it_is_named_and_keys_and_sign_ins_carry_on(company):
    async def doctor():
        report = await company.shop.post("/checkup", {})
        return {each["name"]: (each["status"], each["detail"]) for each in report["checks"]}

    checks = await doctor()
    assert (checks["sign-in"][0], checks["roles"][0]) == ("ok", "warning") and "misspelt" in checks["roles"][
        1
    ]
    signed_in, _ = await arrive(company, "viewer", "viewers")
    visitor = Visitor(company.server)
    back = await way_back(visitor, "viewer")
    for outage, path, said in [
        (("", 502), back, "status 502"),
        (("<html>", 200), "/sign-in/start", "not OpenID Connect"),
        ({"issuer": "https://other.invalid"}, "/sign-in/start", "another name"),
    ]:
        company.provider.outage = outage
        page = await visitor.get(path)
        assert (page.status_code, said in page.text) == (503, True), text_of(page)
    assert (await doctor())["sign-in"][0] == "failed"
    assert "Sign out" in await signed_in.read("/runs")
    assert "Sign out" in (await visitor.follow(await visitor.sign_in(company.shop.key))).text


async def test_a_person_and_their_keys_are_one_approver_and_only_they_pass_for_a_person(company, model):
    shop, tools = company.shop, ["test__flood", "test__flaky_hint"]
    model.enqueue(replies.tool_use((tools[0], {"size": 1}), (tools[1], {})))
    evaluation_id = await shop.start(GROUNDED | {"allowed_tools": tools}, await shop.ingest(support_run()))

    async def opened():
        return await shop.items("/evaluation/approvals", evaluation_id=evaluation_id)

    for_a_person, for_two = await until(opened)
    admin, _ = await arrive(company, "admin", "admins")
    made = await admin.post("/settings/keys", project="shop", name="own", scope=["approve", "content:read"])
    own_key = Jurat(company.server, re.search(r"jurat_[0-9a-f]{48}", made.text)[0])

    async def approve(visitor, approval):
        await visitor.post(
            f"/approvals/{approval['approval_id']}/decision", project="shop", decision="approve"
        )
        return await shop.get(f"/evaluation/approvals/{approval['approval_id']}")

    await approve(admin, for_two)
    again = (await own_key.decide(for_two)).json()
    assert (again["state"], len(again["approvers"])) == ("pending", 1)
    assert (await own_key.decide(for_a_person)).json()["code"] == "person_required"

    approver, _ = await arrive(company, "approver", "approvers")
    for approval in (for_two, for_a_person):
        done = await approve(approver, approval)
        assert (done["decided_by"], done["decided_by_kind"]) == ("approver@example.com", "person")
    assert (await shop.ended(evaluation_id))["state"] == "scored"


async def test_a_reason_being_typed_survives_the_other_approvers_decision(company, model, page):
    shop, url = company.shop, company.server.url
    model.enqueue(replies.tool_use(("test__flood", {"size": 1})))
    await shop.start(GROUNDED | {"allowed_tools": ["test__flood"]}, await shop.ingest(support_run()))
    [approval] = await shop.pending_approvals()
    token = (await arrive(company, "approver", "approvers"))[0].cookies["jurat_console"]
    await page.context.add_cookies([{"name": "jurat_console", "value": token, "url": url}])
    await page.goto(f"{url}/console/approvals/{approval['approval_id']}")
    await page.get_by_role("textbox").press_sequentially("Ticket")
    await shop.decide(approval)
    await expect(page.locator("#call")).to_contain_text("It needs 1 more approver")
    await page.keyboard.type(" 12")
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator("#call")).to_contain_text("Approved by test and approver@example.com")
    assert (await shop.get(f"/evaluation/approvals/{approval['approval_id']}"))["reason"] == "Ticket 12"
    await shop.ended(approval["evaluation_id"])
