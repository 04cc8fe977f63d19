import uuid

from tiercel import eventually, expect


def texts(api):
    return [note["text"] for note in api.get("/api/notes").json()]


def test_signing_in(ui, api):
    user = uuid.uuid4().hex
    api.post("/api/sign-in", json={"user": user, "password": "right"})
    api.post("/api/notes", json={"text": "From before"})
    # A desktop window keeps the last test's session.
    ui.add_cookies([{"name": "session", "value": "none", "httpOnly": True}])
    ui.goto("/")
    for password, complaint in (("wrong", "Wrong password."), ("right", "")):
        ui.label("User").fill(user)
        ui.label("Password").fill(password)
        ui.role("button", "Sign in").click()
        expect(ui.find("[role=alert]")).to_have_text(complaint)
    expect(ui.text("From before")).to_be_seen()


def test_a_note_reaches_the_server(app, api):
    app.placeholder("A new note").fill("<b>Buy milk</b>")
    app.press("Enter")
    expect(app.find("li span")).to_have_text(["<b>Buy milk</b>"])
    assert texts(api) == ["<b>Buy milk</b>"]


def test_enter_does_not_add_a_half_composed_note(app, api):
    field = app.placeholder("A new note")
    field.compose("买", keys="mai", commit=False)
    field.press("Enter")
    field.compose("牛奶", keys="niunai")
    field.press("Enter")
    eventually(lambda: texts(api) == ["买牛奶"])


def test_deleting_asks_first(app, api):
    api.post("/api/notes", json={"text": "Old"})
    with app.modal(accept=False) as modal:
        app.role("button", "Delete").click()
    assert modal.message == 'Delete "Old"?'
    app.wait_event("kept")
    assert texts(api) == ["Old"]

    with app.modal(accept=True):
        app.role("button", "Delete").click()
    expect(app.find("#count")).to_have_text("No notes")
    assert texts(api) == []


def test_renaming(app, api):
    api.post("/api/notes", json={"text": "Draft"})
    app.role("button", "Rename").click()
    assert app.wait_modal().default_value == "Draft"
    app.respond("Final")
    expect(app.find("li span")).to_have_text("Final")
    assert texts(api) == ["Final"]


def test_a_change_elsewhere_comes_over_the_websocket(app, api):
    api.post("/api/notes", json={"text": "From my phone"})
    app.wait_event("pushed")
    assert app.state() == {"notes": api.get("/api/notes").json()}
    expect(app.text("From my phone")).to_be_seen()


def test_a_dropped_cache_is_read_again(app):
    app.stub("/api/notes", json=[{"id": 1, "text": "Stubbed"}], times=1)
    app.invalidate_cache()
    expect(app.find("#count")).to_have_text("1 note")
    app.invalidate_cache()
    expect(app.find("#count")).to_have_text("No notes")
