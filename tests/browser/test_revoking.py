"""A named token in a browser, until it is revoked."""

from playwright.sync_api import expect

from tests.browser.waiting import idle


def test_a_revoked_tokens_tab_asks_for_a_token_and_takes_another(phone, project):
    server, name = project.server, project.path.name
    phone.goto(server.address("/approvals", server.add_token(name, "edit")))
    idle(phone)

    server.revoke_token(name)

    expect(phone.get_by_role("heading", name="Your token does not work")).to_be_visible()
    phone.get_by_label("Token").fill(server.add_token(name, "edit"))
    phone.get_by_role("button", name="Open").click()
    expect(phone).to_have_title("Approvals · Graph Studio")


def test_a_miscopied_token_does_not_act_as_the_one_that_the_browser_has(phone, project):
    server, name = project.server, project.path.name
    phone.goto(server.address("/approvals", server.add_token(f"{name}-first", "answer")))
    second = server.add_token(f"{name}-second", "answer")

    for miscopied in (second[:-5], f"{second}."):
        assert phone.goto(server.address("/approvals", miscopied)).status == 401
        refused = phone.request.get(
            f"{server.url}/api/pauses", headers={"Authorization": f"Bearer {miscopied}"}
        )
        assert "not copied whole" in refused.json()["detail"]
