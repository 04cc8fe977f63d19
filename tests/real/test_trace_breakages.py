"""Jupyter Notebook, broken in one place at a time. The report shows each cause as soon as it is opened."""

import shutil
from pathlib import Path

import pytest

from tests.ui import peers
from tests.ui.conftest import Drivers
from tiercel import expect

FILES = Path(__file__).with_name("notebook_app")
SCRIPT = "notebook/static/notebook_core.*.js"
CONTENTS = "jupyter_server/services/contents/handlers.py"
RENAME = "        model = await ensure_async(cm.update(model, path))\n"
FLASH = """<script>addEventListener("submit", (event) => {
  event.preventDefault();
  document.querySelector("#site").prepend("Your session store is full");
  setTimeout(() => location.reload(), 200);
})</script>"""
BANNER = '<div id="survey-banner" style="position: fixed; inset: 0; z-index: 9999"></div>'

# The test that fails, the file, the text in it and its replacement, and what the report must show.
BREAKAGES = {
    "an API answers 422": (
        "test_folder",
        CONTENTS,
        RENAME,
        """        self.set_status(422)
        return self.finish({"detail": [{"loc": ["path"], "msg": "spaces are not allowed"}]})\n""",
        "spaces are not allowed",
    ),
    "an API never answers": (
        "test_folder",
        CONTENTS,
        RENAME,
        '        await __import__("asyncio").Event().wait()\n',
        "PATCH",
    ),
    "an error flashes before a reload": (
        "test_folder",
        "jupyter_server/templates/login.html",
        "{% block site %}",
        "{% block site %}" + FLASH,
        "Your session store is full",
    ),
    "a script throws": (
        "test_folder",
        SCRIPT,
        "this._editNode.value = original;",
        "this._editorNode.value = original;",
        "Cannot set properties of undefined",
    ),
    "a script is missing": (
        "test_folder",
        "notebook/templates/tree.html",
        "/main.",
        "/bundle.",
        "/static/notebook/bundle.",
    ),
    "a policy blocks the scripts": (
        "test_folder",
        "jupyter_server/base/handlers.py",
        """                "frame-ancestors 'self'",\n""",
        """                "frame-ancestors 'self'; script-src 'none'",\n""",
        "Content Security Policy",
    ),
    "an invisible layer covers the page": (
        "test_folder",
        "notebook/templates/tree.html",
        "</body>",
        BANNER + "</body>",
        "survey-banner",
    ),
    "a menu item is renamed": (
        "test_folder",
        SCRIPT,
        "label: trans.__('New Folder')",
        "label: trans.__('Make Directory')",
        "Make Directory",
    ),
    "a popup's page crashes on the server": (
        "test_notebook",
        "notebook/app.py",
        'self.render_template("notebooks.html"',
        'self.render_template("notebook.html"',
        "TemplateNotFound: 'notebook.html' not found",
    ),
    "a WebSocket is refused": (
        "test_notebook",
        "jupyter_server/services/kernels/websocket.py",
        "if not authorized:",
        "if authorized:",
        "Unexpected response code: 403",
    ),
    "the kernel cannot start": (
        "test_notebook",
        "jupyter_server/services/sessions/handlers.py",
        "                    kernel_name=kernel_name,\n",
        '                    kernel_name="python4",\n',
        "kernel is not available",
    ),
}


def prepare(project):
    shutil.copytree(FILES, project.root, dirs_exist_ok=True)
    (project.root / "notebook-env").symlink_to(peers.notebook().parent)


def break_app(project, pattern, old, new):
    """The changed package comes first on the service's PYTHONPATH."""
    [installed] = peers.notebook().parent.glob("lib/*/site-packages")
    package = pattern.partition("/")[0]
    shutil.copytree(
        installed / package, project.root / "app" / package, ignore=shutil.ignore_patterns("*.map")
    )
    [file] = (project.root / "app").glob(pattern)
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new, 1))


@peers.isolated_with(peers.notebook)
def test_the_sound_app_passes_and_leaves_no_trace(project):
    prepare(project)
    ran = project.tiercel("run")
    assert ran.code == 0, ran
    assert not list(project.root.glob(".tiercel/**/trace.json"))


@pytest.mark.parametrize("name", BREAKAGES)
@peers.isolated_with(peers.notebook, cases=["name"])
def test_the_report_shows_the_cause(project, tmp_path, name):
    test, *edit, cause = BREAKAGES[name]
    prepare(project)
    break_app(project, *edit)
    ran, page = project.tiercel("run", "e2e", "--", "-k", test), tmp_path / "report.html"
    assert ran.code == 1, ran
    assert project.tiercel("report", "-o", page).code == 0
    assert "correct-horse" not in "".join(one.read_text() for one in project.root.glob(".tiercel/**/*.json"))
    shutil.rmtree(project.root)
    with Drivers(tmp_path) as drivers, drivers.make().open(drivers.evidence) as ui:
        ui.goto(page)
        expect(ui.text(cause).filter(visible=True).first).to_be_visible()
