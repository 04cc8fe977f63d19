"""The official client explores TodoMVC, and gets a test that tells the app from broken copies."""

import json
import shutil

import pytest

from tests.mcp.client import SITE, connect
from tests.real.test_ui_qt import qt_app
from tests.ui import peers

# Each is a file, a piece of it, and what breaks it.
FAULTS = {
    "vanillajs": ("js/model.js", "todos.active++;", "todos.active += 2;"),
    "react": ("js/todoModel.js", "{completed: !todo.completed}", "{completed: todo.completed}"),
    "vue": ("js/app.js", "this.todos.$remove(todo.$data);", ""),
    "backbone": ("js/collections/todos.js", "this.where({completed: false})", "this.models"),
}


def explore(agent):
    agent("open_app")
    for text in ("Buy milk", '写信 "now"', "Walk"):
        agent.act("fill", 'textbox "What needs', text)
        agent.act("press", 'textbox "What needs', "Enter")
    agent.act("check", "^    - checkbox")
    agent("expect", claim="visible", name="2 items left")
    agent.act("dblclick", 'text "Walk"')
    agent.act("fill", 'textbox value="Walk"', "Run")
    agent.act("press", 'textbox value="Run"', "Enter")
    agent("expect", claim="text", ref=agent.ref('"Run"'), value="Run")
    agent.act("hover", 'text "Run"')
    agent.act("click", r'^ {4,}- button ("[×✖]" )?\[')
    agent("expect", claim="hidden", name="Run")
    agent.act("click", 'link "Active"')
    agent("expect", claim="hidden", name="Buy milk")
    agent("expect", claim="visible", name='写信 "now"')
    agent("expect", claim="visible", name="1 item left")


@pytest.mark.parametrize("framework", FAULTS)
def test_a_generated_test_passes_on_the_app_and_fails_on_a_broken_copy(project, framework):
    shutil.copytree(peers.web_apps() / "todomvc/examples" / framework, project.root, dirs_exist_ok=True)
    (project.root / "tests").mkdir()
    project.config(SITE + '[layer.e2e]\npytest = "tests"')
    with connect(project) as agent:
        explore(agent)
        agent("write_test", file="tests/test_todos.py", name="test_a_day_of_todos")
        source = (project.root / "tests/test_todos.py").read_text()
        assert not any(brittle in source for brittle in (".find(", ".nth(", "127.0.0.1"))
        assert "1 passed" in project.pytest("tests").stdout
        assert agent("run_layers").startswith("Exit code 0")
        assert agent("verify").startswith("Exit code 0")

        name, sound, broken = FAULTS[framework]
        code = (project.root / name).read_text()
        assert sound in code
        project.write(name, code.replace(sound, broken))
        assert agent("verify").startswith("Exit code 3")
        assert agent("run_layers").startswith("Exit code 1")
        text, picture = agent.call("explain_failure").content
        assert "UiTimeout" in text.text or "did not change its state" in text.text
        assert picture.mime_type == "image/png"
    assert project.processes() == []


def test_the_same_in_a_desktop_app(project):
    shutil.copytree(peers.web_apps() / "todomvc/examples/backbone", project.root, dirs_exist_ok=True)
    project.config(f'{SITE}[ui.app]\npreset = "qt"\nrun = {json.dumps(qt_app("{site.url}")["run"])}')
    with connect(project) as agent:
        explore(agent)
        assert "goto" not in agent("write_test", file="test_todos.py", name="test_a_day_of_todos")
    outcome = project.pytest("test_todos.py")
    assert "1 passed" in outcome.stdout, outcome
    assert project.processes() == []
