import pytest

from tiercel import expect

INSTALLING = "30s"


@pytest.fixture
def market(ui, services):
    ui.goto(services["app"].url)
    ui.role("button", "Marketplace").click()
    return ui.role("dialog", "Marketplace")


def talk(ui, backend, text):
    ui.label("Backend").select_option(label=backend)
    ui.label("Message").fill(text)
    ui.role("button", "Send").click()
    return ui.role("log")


def test_install_a_backend_and_talk_to_it(ui, market):
    expect(market.role("article")).to_have_count(2)
    card = market.role("article", "Echo")
    expect(card.role("status")).to_have_text("Not installed")
    expect(ui.find("#backends option[value=echo]")).to_have_count(0)

    card.role("button", "Install").click()
    expect(card.role("status")).to_have_text("Installing")
    expect(card.role("status")).to_have_text("Installed", timeout=INSTALLING)

    market.role("button", "Close").click()
    expect(talk(ui, "Echo", "Hello")).to_contain_text("Fake response to: Hello", timeout=INSTALLING)


def test_a_late_answer_does_not_undo_a_click(ui, services):
    ui.goto(services["app"].url)
    expect(ui.find("#card-echo")).to_be_attached()
    ui.js("() => { window.answers = []; window.fetch = () => new Promise((answer) => answers.push(answer)) }")
    ui.role("button", "Marketplace").click()
    ui.js("() => document.querySelector('#card-echo button').click()")
    old = {"cards": [{"name": "echo", "state": "not_installed"}], "backends": []}
    ui.js("(state) => answers[0]({ json: () => state })", old)
    expect(ui.find("#card-echo [role=status]")).to_have_text("Installing")


def test_a_failed_install_can_be_retried(ui, market):
    card = market.role("article", "Parrot")
    expect(card.role("status")).to_have_text("Not installed")
    card.role("button", "Install").click()
    expect(card.role("status")).to_have_text("Failed", timeout=INSTALLING)
    expect(card.role("alert")).to_contain_text("503")
    expect(ui.find("#backends option[value=parrot]")).to_have_count(0)

    card.role("button", "Retry").click()
    expect(card.role("status")).to_have_text("Installed", timeout=INSTALLING)
    expect(card.role("alert")).to_be_hidden()

    market.role("button", "Close").click()
    expect(talk(ui, "Parrot", "Hello")).to_contain_text("Pieces of eight!", timeout=INSTALLING)
