"""A named token in a browser, until it is revoked."""

from playwright.sync_api import expect

from tests.browser.waiting import idle


def test_a_revoked_tokens_tab_asks_for_a_token_and_takes_another(phone, project):
    server, name = project.server, project.path.name
    phone.goto(server.address("/approvals", server.add_token(name, "edit")))
    idle(phone)

    server.revoke_token(name)

    phone.get_by_label("Token").fill(server.add_token(name, "edit"))
    phone.get_by_role("button", name="Open").click()
    expect(phone).to_have_title("Approvals · Graph Studio")
