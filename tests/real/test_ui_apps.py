"""Apps that we did not write, many times in a row while every core is busy.

UI_RUNS, given to devtools.isolation, sets how many.
"""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.real.test_ui_qt import qt_app
from tests.ui import peers
from tests.ui.conftest import Drivers
from tiercel import expect
from tiercel.config.tables import Service
from tiercel.config.ui import App
from tiercel.process.supervised import Process
from tiercel.ui.desktop import with_preset

RUNS = int(os.environ.get("UI_RUNS", 20))


@pytest.fixture
def drivers(tmp_path):
    with Drivers(tmp_path) as made:
        yield made


def serve(drivers, name, folder):
    run = (sys.executable, "-m", "http.server", "{port}", "--bind", "127.0.0.1", "--directory", str(folder))
    return drivers.services.start(name, Service(run)).url


def under_load(drivers, driver, scenario):
    with ExitStack() as load:
        for _ in range(os.cpu_count()):
            load.enter_context(
                Process([sys.executable, "-c", "while True: pass"], cwd=drivers.config.root, env={})
            )
        for run in range(RUNS):
            with driver.open(drivers.evidence) as ui:
                scenario(ui, run)


@peers.isolated_with(peers.django)
def test_the_django_admin(drivers, tmp_path):
    python = str(peers.django() / "python")
    admin = ["createsuperuser", "--noinput", "--username", "ada", "--email", "ada@example.com"]
    for step in (
        ["-m", "django", "startproject", "shop", "."],
        ["manage.py", "migrate"],
        ["manage.py", *admin],
    ):
        subprocess.run(
            [python, *step], cwd=tmp_path, env={**os.environ, "DJANGO_SUPERUSER_PASSWORD": "pw"}, check=True
        )
    url = drivers.services.start(
        "django", Service((python, "manage.py", "runserver", "--noreload", "{port}"))
    ).url

    def scenario(ui, run):
        name = f"编辑 {run}"
        ui.goto(f"{url}/admin/auth/group/")
        ui.label("Username").fill("ada")
        ui.label("Password").fill("pw")
        ui.role("button", "Log in").click()
        ui.role("link", "Add group").click()
        ui.label("Name:").fill(name)
        ui.wait_for_load_state()  # the page builds its chooser only then
        ui.find("#id_permissions_input").type("add user")
        expect(ui.find("#id_permissions_from option")).to_have_text([re.compile("Can add user")])
        ui.find("#id_permissions_from option").dblclick()
        expect(ui.find("#id_permissions_to option")).to_have_count(1)
        ui.role("button", "Save", exact=True).click()
        expect(ui.find(".messagelist")).to_contain_text("was added successfully")
        ui.role("row").filter(has_text=name).role("checkbox").check()
        ui.label("Action:").select_option("Delete selected groups")
        ui.role("button", "Go").click()
        expect(ui.text("Group-permission relationships: 1")).to_be_seen()
        ui.role("button", "Yes").click()
        expect(ui.find(".paginator")).to_have_text("0 groups")

    under_load(drivers, drivers.make(), scenario)


@peers.isolated_with(peers.web_apps)
def test_swagger_ui(drivers, tmp_path):
    parameter = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
    operation = {
        "summary": "Find a pet",
        "parameters": [parameter],
        "responses": {"200": {"description": "It"}},
    }
    spec = {
        "openapi": "3.0.0",
        "info": {"title": "Pets", "version": "1"},
        "paths": {"/{name}.json": {"get": operation}},
    }
    options = {"dom_id": "#app", "validatorUrl": None, "spec": spec}
    (tmp_path / "dist").symlink_to(peers.web_apps() / "swagger-ui-dist")
    (tmp_path / "rex.json").write_text('{"legs": 4}')
    (tmp_path / "index.html").write_text(
        "<meta charset=utf-8><link rel=stylesheet href=dist/swagger-ui.css><div id=app></div>"
        "<script src=dist/swagger-ui-bundle.js></script>"
        f"<script>SwaggerUIBundle({json.dumps(options)})</script>"
    )
    url = serve(drivers, "swagger", tmp_path)

    def scenario(ui, run):
        ui.goto(url)
        ui.text("Find a pet").click()
        ui.role("button", "Try it out").click()
        ui.role("button", "Execute").click()
        expect(ui.text("Required field is not provided")).to_be_seen()
        ui.placeholder("name").fill("rex")
        ui.press("Tab")  # its fields hold their text back until they lose the focus
        with ui.expect_response("/rex.json") as response:
            ui.role("button", "Execute").click()
        assert response.value.json() == {"legs": 4}
        expect(ui.find(".live-responses-table .microlight").first).to_have_text('{ "legs": 4 }')

    under_load(drivers, drivers.make(), scenario)


def todos(url, *, starts_empty=True):
    def scenario(ui, run):
        ui.goto(url)
        items, new = ui.find("#todo-list li"), ui.placeholder("What needs to be done?")
        expect(new).to_be_visible()
        expect(items).to_have_count(0)
        for text in ("Buy milk", "写信", "Walk"):
            new.fill(text)
            new.press("Enter")
            expect(items.last).to_have_text(text)
        items.nth(2).find("label").dblclick()
        expect(items.nth(2).find(".edit")).to_be_focused()
        items.nth(2).find(".edit").fill("Run")
        ui.press("Enter")
        items.filter(has_text="milk").role("checkbox").check()
        expect(ui.find("#todo-count")).to_have_text("2 items left")
        ui.role("link", "Active").click()
        expect(items.filter(visible=True)).to_have_text(["写信", "Run"])
        ui.role("link", "All").click()
        ui.reload()
        expect(items).to_have_text(["Buy milk", "写信", "Run"])
        # One stays in a launched browser, where the next run must not see it.
        for left in (2, 1) if starts_empty else (2, 1, 0):
            items.first.hover()
            items.first.find(".destroy").click()
            expect(items).to_have_count(left)

    return scenario


@pytest.mark.parametrize("framework", ["react", "vue", "angularjs", "backbone"])
@peers.isolated_with(peers.web_apps, cases=["framework"])
def test_todomvc(drivers, framework):
    url = serve(drivers, "todomvc", peers.web_apps() / "todomvc/examples")
    under_load(drivers, drivers.make(), todos(f"{url}/{framework}/"))


@pytest.mark.parametrize("way", ["launched", "attached"])
@peers.isolated_with(peers.web_apps, peers.qt, cases=["way"])
def test_todomvc_in_a_qt_app(drivers, way):
    url = serve(drivers, "todomvc", peers.web_apps() / "todomvc/examples") + "/backbone/"
    if way == "launched":
        driver = drivers.make(app=qt_app(url))
    else:
        driver = drivers.make(
            attach=drivers.services.start("qt", with_preset(App(**qt_app(url)), os.environ)).url
        )
    under_load(drivers, driver, todos(url, starts_empty=False))
