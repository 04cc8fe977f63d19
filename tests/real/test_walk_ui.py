"""A release gate for Node-RED's editor, set up from the wheel as its team would. Then two broken builds."""

import shutil
from pathlib import Path

from devtools.isolation import rerun_isolated
from devtools.peers import npm_packages

FILES = Path(__file__).with_name("walk_ui")
CONFIG = """
[service.red]
run = "node node_modules/node-red/red.js --settings settings.js --userDir {tmp} --port {port}"
env = { ADMIN_PASSWORD = "{secret}" }
ready = { log = "Started flows" }

[ui]
base_url = "{red.url}"
timeout = "20s"

[layer.e2e]
pytest = "e2e"
services = ["red"]

[profile.release]
layers = ["e2e"]
"""
# Node-RED lets a deployment put its own handlers in front of the editor's.
BREAK = """
module.exports.httpAdminMiddleware = (request, response, next) =>
  request.path === "%s" ? response.status(%d).type("js").send("%s") : next();
"""


def test_a_release_is_proven_and_a_broken_editor_is_explained(project, request, from_wheel):
    programs, modules = from_wheel, npm_packages("node-red", "node-red@4.1.8")
    if rerun_isolated(request):
        return
    project.env |= {"PATH": f"{programs}:{project.env['PATH']}", "VIRTUAL_ENV": str(programs.parent)}
    project.config(CONFIG)
    (project.root / "node_modules").symlink_to(modules)
    shutil.copy(FILES / "editor.py", project.write("e2e/test_editor.py"))
    settings = project.write("settings.js", (FILES / "settings.js").read_text()).read_text()

    def tiercel(*words):
        return project.run(programs / "tiercel", *words, timeout=600)

    assert tiercel("doctor").code == 0
    sound = tiercel("run", "--profile", "release", "--json")
    assert (sound.code, sound.layers["e2e"]["counts"]["passed"]) == (0, 6), sound.stderr
    assert tiercel("verify", "--profile", "release").code == 0

    project.config(CONFIG.replace("20s", "3s"))
    for fault, cause in (
        (("/auth/login", 500, ""), "/auth/login (500)"),
        (("/red/main.min.js", 200, "RED.inti()"), "TypeError: RED.inti is not a function"),
    ):
        project.write("settings.js", settings + BREAK % fault)
        broken = tiercel("run", "e2e", "--", "-k", "wrong_password")
        assert (broken.code, 'Could not fill label="Username"' in broken.text, cause in broken.text) == (
            1,
            True,
            True,
        ), broken
    assert tiercel("verify", "--profile", "release").code != 0
    assert project.processes() == []
