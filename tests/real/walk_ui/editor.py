"""The tests that a team would write for Node-RED's editor."""

import json

import pytest

from tiercel import eventually, expect


@pytest.fixture(scope="session")
def api(services):
    red = services["red"]
    form = {
        "client_id": "node-red-admin",
        "grant_type": "password",
        "scope": "*",
        "username": "admin",
        "password": red.secret,
    }
    red.http.headers["Authorization"] = (
        "Bearer " + red.http.post("/auth/token", data=form).json()["access_token"]
    )
    return red.http


@pytest.fixture
def editor(ui, services, api):
    def open_with(*nodes):
        api.post(
            "/flows",
            json=[{"id": "tab", "type": "tab", "label": "Main"}, *({"z": "tab", **n} for n in nodes)],
        ).raise_for_status()
        ui.goto("/")
        ui.label("Username").fill("admin")
        ui.label("Password").fill(services["red"].secret)
        ui.role("button", "Login").click()
        expect(ui.find("#red-ui-workspace-tabs")).to_contain_text("Main", timeout=30)
        return ui

    return open_with


HTTP = [
    {"id": "in", "type": "http in", "url": "/hello", "method": "get", "x": 150, "y": 100, "wires": [["fn"]]},
    {
        "id": "fn",
        "type": "function",
        "name": "greet",
        "func": "msg.payload = 'hi'; return msg;",
        "outputs": 1,
        "x": 330,
        "y": 100,
        "wires": [["out"]],
    },
    {"id": "out", "type": "http response", "x": 500, "y": 100, "wires": []},
]


def deploy(ui):
    ui.find("#red-ui-header-button-deploy", "Deploy button").click()
    expect(ui.text("Successfully deployed")).to_be_seen()


def test_wrong_password(ui):
    ui.goto("/")
    ui.label("Username").fill("admin")
    ui.label("Password").fill("nope")
    ui.press("Enter")
    expect(ui.text("Login failed")).to_be_seen()


def test_monaco(editor, api):
    ui = editor(*HTTP)
    ui.find("#fn").dblclick()
    ui.label("Name").fill("问候")
    ui.find("#node-input-func-editor .monaco-editor .view-lines").click()
    ui.press("Control+a")
    ui.keyboard.type('msg.payload = "你好"; return msg;')
    ui.role("button", "Done").click()
    expect(ui.find("#fn")).to_have_text("问候")
    deploy(ui)
    eventually(lambda: api.get("/hello").text == "你好")


def test_drag_and_wire(editor, api):
    ui = editor(
        {
            "id": "inj",
            "type": "inject",
            "payload": "ping",
            "repeat": "",
            "payloadType": "str",
            "props": [{"p": "payload"}],
            "x": 150,
            "y": 100,
            "wires": [[]],
        }
    )
    ui.find('.red-ui-palette-node[data-palette-type="debug"]').drag_to(ui.find("#red-ui-workspace-chart"))
    expect(ui.find(".red-ui-flow-node-group")).to_have_count(2)
    ui.find("#inj .red-ui-flow-port-output").drag_to(ui.find(".red-ui-flow-port-input"))
    expect(ui.find(".red-ui-flow-link")).to_have_count(1)
    deploy(ui)
    ui.find("#red-ui-tab-debug-link-button").click()
    ui.find("#inj .red-ui-flow-node-button-button").click()
    expect(ui.find(".red-ui-debug-msg-payload")).to_have_text('"ping"')


def test_export_import(editor):
    ui = editor(*HTTP)
    ui.find("#red-ui-header-button-sidemenu").click()
    ui.text("Export", exact=True).click()
    with ui.expect_download() as download:
        ui.role("button", "Download").click()
    assert len(json.loads(download.read_bytes())) == 4
    ui.press("Control+i")
    with ui.expect_file_chooser() as chooser:
        ui.text("select a file to import").click()
    chooser.set_files(
        {
            "name": "f.json",
            "buffer": json.dumps(
                [{"id": "c", "type": "comment", "name": "hello", "x": 100, "y": 200}]
            ).encode(),
        }
    )
    ui.role("button", "Import").click()
    expect(ui.find(".red-ui-flow-node-group")).to_have_count(4)


def test_delete_and_undo(editor):
    ui = editor(*HTTP)
    ui.find("#fn").right_click()
    ui.text("Delete selection", exact=True).click()
    expect(ui.find("#fn")).to_be_hidden()
    ui.press("ControlOrMeta+z")
    expect(ui.find("#fn")).to_be_visible()


def test_failed_deploy(editor):
    ui = editor(*HTTP)
    ui.stub("/flows", method="POST", status=500, json={"message": "disk full"})
    ui.find("#fn").click()
    ui.press("Delete")
    ui.find("#red-ui-header-button-deploy", "Deploy button").click()
    expect(ui.text("disk full")).to_be_seen()
    ui.reload()
    expect(ui.find("#fn")).to_be_visible()
    assert ui.errors == []
