"""`tiercel run --watch`, driven by real edits. A round's output ends at its "Watching" line."""

import itertools
import json
import os
import signal
import socket
import sys
import textwrap
import threading
import time
from contextlib import ExitStack, suppress

import pytest

from tests.limits import windows_lacks
from tests.runner.environments import python_environment
from tests.runner.terminal import Terminal
from tests.sh_lines import needs_signals
from tiercel.core.waiting import Deadline
from tiercel.process.platform import file_times
from tiercel.process.supervised import is_dead

NOTES_EACH_TEST = """
    import os, pytest
    @pytest.fixture(autouse=True)
    def note(request):
        with open(os.environ["OUTSIDE"] + "/ran", "a") as file:
            print(request.node.name, file=file)
"""
SERVER = """
    import http.server, os, sys
    import answers
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"{os.getpid()} {answers.WORD}".encode())
    http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


def noting(name, then="true"):
    """A layer's `run`, which notes that it ran."""
    return f"run = '''echo {name} >> \"$OUTSIDE/ran\"; {then}'''"


class Watcher(Terminal):
    def __init__(self, project, *arguments, terminal=False):
        self.project = project
        argv = (sys.executable, "-m", "tiercel", "run", "--watch", *arguments)
        super().__init__(project, *argv, env={"PYTHONDONTWRITEBYTECODE": "", "NO_COLOR": "1"}, pty=terminal)

    def until(self, text):
        return self.expect(text).removesuffix(text).replace("\r\n", "\n")

    def round(self):
        return self.until("Watching for changes.")

    def put(self, name, text):
        """As an editor saves: by renaming."""
        (self.project.root / name).parent.mkdir(parents=True, exist_ok=True)
        written = self.project.write(self.project.outside / os.path.basename(name), text)
        for _ in Deadline(10).attempts():
            with suppress(PermissionError):  # Windows refuses while the file is being read
                return written.replace(self.project.root / name)
        raise PermissionError(name)

    def save(self, name, text):
        self.put(name, text)
        return self.round()

    def ran(self):
        """What has run since the last call."""
        path = self.project.outside / "ran"
        names = path.read_text().split() if path.exists() else []
        path.unlink(missing_ok=True)
        return names

    @property
    def report(self):
        return json.loads(max(self.project.root.glob(".tiercel/runs/*/report.json")).read_text())


@pytest.fixture
def watch(project):
    project.env["CI"] = ""  # as the watcher has it
    with ExitStack() as started:
        yield lambda *arguments, **options: started.enter_context(Watcher(project, *arguments, **options))


def eventually(condition):
    assert any(condition() for _ in Deadline(60).attempts())


def with_tests(project, more="", **files):
    project.config(f'[layer.unit]\npytest = "tests"\n{textwrap.dedent(more)}')
    project.write("tests/conftest.py", NOTES_EACH_TEST)
    for name, text in files.items():
        project.write(f"tests/{name}.py", text)


def test_a_change_reruns_the_layers_that_it_affects_and_their_dependants(project, watch):
    project.config(f"""
        [layer.build]
        {noting("build", "mkdir -p dist; cp src/* dist")}
        inputs = ["src"]
        outputs = ["dist"]
        [layer.check]
        {noting("check", "grep -q good dist/a")}
        inputs = ["check.txt"]
        needs = ["build"]
        [layer.docs]
        {noting("docs")}
        inputs = ["docs"]
        [layer.any]
        {noting("any")}
    """)
    for name in ("src/a", "docs/a", "check.txt"):
        project.write(name, "good")
    project.write(".gitignore", "dist\n.env\n")
    project.commit()
    watcher = watch("-j1")
    assert "Verdict: passed" in watcher.round()
    assert watcher.ran() == ["build", "check", "docs", "any"]

    shown = watcher.save("src/a", "bad")
    assert "src/a changed" in shown
    assert "Verdict: failed" in shown
    assert watcher.ran() == ["build", "check", "any"]

    # None of these is a change, so the next round is that of the new file. What failed stays red.
    watcher.put("src/a", "bad")
    for swap in ("src/.a.swp", "src/a~", "src/.#a", "src/#a#"):
        project.write(swap, "x")
    assert "docs/new/b was added\n" in (shown := watcher.save("docs/new/b", ""))
    assert "Verdict: failed" in shown
    assert set(watcher.ran()) == {"docs", "any"}  # a file that appears during the look gets a second round
    assert watcher.report["verdict"] == "failed"

    (project.root / "docs/a").unlink()
    assert "docs/a was removed" in watcher.round()
    assert watcher.ran() == ["docs", "any"]
    assert ".env was added" in watcher.save(".env", "A=1")
    assert watcher.ran() == ["build", "check", "docs", "any"]

    (project.root / "dist/a").unlink()
    assert "the output dist/a was removed" in watcher.round()
    project.run("git", "checkout", "src")
    watcher.until("Verdict: passed")


def test_what_failed_runs_first_and_stays_red_while_other_files_run(project, watch):
    with_tests(
        project,
        test_a="def test_one(): pass",
        test_b="import app\ndef test_two(): pass\ndef test_three(): assert app.N == 2",
    )
    project.write("app.py", "N = 1")
    watcher = watch()
    assert "1 of 3 failed" in watcher.round()
    assert watcher.ran() == ["test_one", "test_two", "test_three"]

    shown = watcher.save("tests/test_a.py", "def test_renamed(): pass")
    assert watcher.ran() == ["test_renamed"]
    assert "1 of 3 failed (partial: 1 test rerun)" in shown
    assert "failed unit: tests/test_b.py::test_three" in shown
    assert "no receipt, since it ran only tests/test_a.py" in shown
    (layer,) = watcher.report["layers"]
    assert layer["partial"]
    assert [check["id"].partition("::")[2] for check in layer["checks"]] == [
        "test_renamed",
        "test_two",
        "test_three",
    ]

    shown = watcher.save("tests/test_a.py", "def test_renamed(: pass")
    assert "SyntaxError" in shown
    assert "failed unit: tests/test_b.py::test_three" in shown
    watcher.save("tests/test_a.py", "def test_one(): pass")
    assert watcher.ran() == ["test_one"]

    assert "Verdict: passed" in watcher.save("app.py", "N = 2")
    assert watcher.ran() == ["test_three", "test_one", "test_two"]
    assert "4 tests (partial: 1 test rerun)" in watcher.save("tests/test_new.py", "def test_new(): pass")
    assert project.tiercel("verify").code == 3


def test_a_test_file_that_others_rest_on_reruns_the_whole_layer(project, watch):
    with_tests(
        project,
        test_base="N = 1\ndef test_one(): pass",
        test_user="from test_base import N\ndef test_two(): assert N == 1",
    )
    watcher = watch()
    assert "Verdict: passed" in watcher.round()
    assert "Verdict: failed" in watcher.save("tests/test_base.py", "N = 22\ndef test_one(): pass")
    watcher.ran()
    assert "partial" not in watcher.save("tests/conftest.py", NOTES_EACH_TEST + "\n")
    assert watcher.ran() == ["test_two", "test_one"]
    assert "1 test " in (shown := watcher.save("tests/test_user.py", "")).rpartition("started")[2]
    assert "Verdict: passed" in shown


def test_a_module_with_doctests_is_not_taken_for_a_test_file(project, watch):
    project.config('[layer.unit]\npytest = ". --doctest-modules"')
    project.write("app/__init__.py", '""">>> 1\n1"""\nN = 1')
    project.write("test_a.py", "import app\ndef test_n(): assert app.N == 1")
    watcher = watch()
    assert "Verdict: passed" in watcher.round()
    assert "Verdict: failed" in watcher.save("app/__init__.py", '""">>> 1\n1"""\nN = 2')


def test_a_test_that_lists_processes_does_not_make_them_an_input(project, watch):
    with_tests(project, test_a="import psutil\ndef test_pids(): assert psutil.pids()")
    watcher = watch()
    assert "Verdict: passed" in watcher.round()
    assert project.tiercel("verify").code == 0  # this process is a new entry of /proc


def test_an_input_that_never_stops_changing_does_not_hide_the_verdict(project, watch):
    def change():
        while not over.wait(0.01):
            (project.root / "clock").write_text(str(next(numbers)))

    project.config(
        '[layer.a]\nrun = "cp clock $OUTSIDE; while cmp -s clock $OUTSIDE/clock; do :; done; false"'
    )
    project.write("clock")
    over, numbers = threading.Event(), itertools.count()
    threading.Thread(target=change).start()
    try:
        assert "clock changed during the run" in watch().until("Verdict: failed")
    finally:
        over.set()


def test_an_edit_of_the_same_size_and_time_is_not_hidden_by_bytecode(project, watch):
    def edit(name, text):
        (draft := project.outside / "draft").write_text(text)
        os.utime(draft, (1e9, 1e9))
        draft.replace(project.root / name)

    with_tests(project, 'inputs = ["tests"]')
    edit("app.py", "N = 1")
    edit("tests/test_a.py", "import app\ndef test_n(): assert app.N == 1")
    watcher = watch()
    assert "Verdict: passed" in watcher.round()
    assert list(project.root.glob("__pycache__/app.*"))
    edit("app.py", "N = 2")
    assert "Verdict: failed" in watcher.round()
    edit("tests/test_a.py", "import app\ndef test_n(): assert app.N == 2")
    assert "Verdict: passed" in watcher.round()


def test_an_edit_cancels_tests_that_are_running_on_the_old_files(project, watch):
    with_tests(project, test_a="import time\ndef test_slow(): time.sleep(600)")
    watcher = watch()
    eventually(watcher.ran)
    shown = watcher.save("tests/test_a.py", "def test_quick(): assert False")
    assert "Running again: tests/test_a.py changed during the run" in shown
    assert shown.count("Verdict:") == 1
    assert "Verdict: failed" in shown


@windows_lacks("FIFOs")
@pytest.mark.parametrize("name", ["answer", "ignored", "ignored-new"])
def test_the_last_word_is_about_a_file_that_changed_after_the_layer_read_it(project, watch, name):
    then = 'cat answer ignored* > "$OUTSIDE/read"; read -r _ < "$OUTSIDE/go"; ! grep -q bad "$OUTSIDE/read"'
    project.config(f'[layer.slow]\n{noting("slow", then)}\ninputs = ["*"]')
    project.write(".gitignore", "ignored*")
    for one in ("answer", "ignored"):
        project.write(one, "good")
    os.mkfifo(go := project.outside / "go")
    watcher = watch()
    with go.open("w") as held:
        watcher.put(name, "bad")
        held.write("\n")
    assert "Verdict" not in watcher.until("Running again")
    assert watcher.report["verdict"] == "unproven"
    go.write_text("\n")
    assert "Verdict: failed" in watcher.round()


@pytest.mark.parametrize(
    ("writes", "ignored", "verdict", "most_runs"),
    [
        ("date +%N > src/log", "log", "passed", 2),
        ("date +%N > src/log-$$", "log-*", "passed", 2),
        ("date +%N > src/log", "", "unproven", 3),
        ("grep -q tidy src/a || echo tidy >> src/a", "", "passed", 2),
    ],
)
def test_a_layer_that_writes_into_the_project_comes_to_rest(
    project, watch, writes, ignored, verdict, most_runs
):
    project.config(f'[layer.writer]\n{noting("writer", writes)}\ninputs = ["src"]')
    project.write("src/a", "1\n")
    project.write(".gitignore", ignored)
    watcher = watch()
    assert f"Verdict: {verdict}" in watcher.round()
    assert len(watcher.ran()) <= most_runs
    assert watcher.save("src/b", "").split()[:3] == ["src/b", "was", "added"]
    assert 1 <= len(watcher.ran()) <= 2


def test_the_config_is_reloaded_and_a_broken_one_leaves_no_green_report(project, watch):
    first = f'[layer.a]\n{noting("a")}\ninputs = ["a"]\n'
    project.config(first)
    project.write("a")
    watcher = watch()
    watcher.round()
    assert 'Did you mean "inputs"' in watcher.save("tiercel.toml", first.replace("inputs", "imputs"))
    assert watcher.report["verdict"] == "unproven"
    assert "matches no file" in watcher.save(
        "tiercel.toml", f'{first}[layer.b]\n{noting("b")}\ninputs = ["../b"]'
    )
    assert "Verdict: passed" in watcher.save("../b", "")  # outside the project, where there are no events
    assert watcher.ran() == ["a", "b"]


def with_servers(project, api_inputs='inputs = ["api.txt"]'):
    project.config(f"""
        [service.api]
        run = "{{python}} server.py {{port}}"
        {api_inputs}
        [service.front]
        run = "{{python}} -m http.server {{port}} --bind 127.0.0.1"
        inputs = ["front.txt"]
        needs = ["api"]
        [layer.e2e]
        pytest = "tests"
        services = ["front"]
    """)
    for name, text in {
        "server.py": SERVER,
        "answers.py": "WORD = 'old'",
        "api.txt": "",
        "front.txt": "",
    }.items():
        project.write(name, text)
    project.write("tests/test_api.py", asking("first"))


def asking(path, then="pass"):
    return f"""
        import os
        def test_api(services):
            with open(os.environ["OUTSIDE"] + "/ran", "w") as file:
                print(services["api"].http.get("/{path}").text, services["front"].secret[:6], file=file)
            {then}
    """


def test_services_stay_up_until_their_inputs_change_or_they_die(project, watch):
    with_servers(project)
    watcher = watch()
    assert "Verdict: passed" in watcher.round()
    first = watcher.ran()
    assert project.tiercel("verify").code == 0

    assert 'no receipt, since service "api" kept its state' in watcher.save("notes.txt", "")
    assert watcher.ran() == first
    assert project.tiercel("verify").code == 3

    watcher.save("tests/test_api.py", asking("second", "assert False"))
    assert watcher.ran() == first
    (log,) = (path for path in watcher.report["layers"][0]["evidence"] if path.endswith("service-api.log"))
    with open(log) as file:
        assert ("GET /second" in (text := file.read()), "GET /first" in text) == (True, False)

    assert 'restarted service "front": front.txt changed' in watcher.save("front.txt", "2")
    assert (second := watcher.ran())[:2] == first[:2]
    assert second[2] != first[2]

    assert 'restarted service "front": answers.py changed' in watcher.save("answers.py", "WORD = 'new'")
    pid, word, _ = watcher.ran()
    assert word == "new"
    assert is_dead(int(first[0]))

    os.kill(int(pid), 9)
    eventually(lambda: is_dead(int(pid)))
    shown = watcher.save("tests/test_api.py", asking("third"))
    assert 'restarted service "api": it died' in shown
    assert "Verdict: passed" in shown

    shown = watcher.save(
        "tests/test_api.py",
        asking("last", f"os.kill({watcher.ran()[0]}, 9); services['front'].http.get('/')"),
    )
    assert "failed e2e: service:api" in shown


@needs_signals
@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (9, -9)])
def test_a_service_without_inputs_restarts_for_all_but_tests_and_nothing_is_left(project, watch, stop, code):
    with_servers(project, api_inputs="")
    watcher = watch()
    watcher.round()
    assert "restarted" not in watcher.save("tests/test_api.py", asking("second"))
    assert 'restarted service "api": ab_test.py was added' in watcher.save("ab_test.py", "")
    watcher.process.send_signal(stop)
    assert watcher.process.wait(60) == code
    eventually(lambda: not project.processes())
    eventually(lambda: not [path for path in project.temp.rglob("*") if path.is_file()])


@pytest.mark.parametrize("key", ["", "f"])
def test_tests_that_an_early_stop_left_out_still_have_to_pass(project, watch, key):
    with_tests(project, test_a="def test_a(): assert open('word').read()", test_b="def test_b(): assert 0")
    project.write("word", "")
    watcher = watch("unit", "--", "-x", terminal=True)
    assert "Verdict: failed" in watcher.until("q: quit")
    if key:
        watcher.type(key)
        watcher.until("q: quit")
    watcher.put("tests/test_a.py", "def test_a(): pass")
    assert "Verdict: failed" in (shown := watcher.until("q: quit"))
    assert "test_b.py::test_b" in shown


def test_a_run_that_stopped_early_has_lost_no_tests(project):
    with_tests(project, test_a="def test_a(): pass\ndef test_b(): pass")
    project.write("pytest.ini", "[pytest]\naddopts = -x")
    assert project.tiercel("run").code == 0
    project.write("tests/test_a.py", "def test_a(): assert 0\ndef test_b(): pass")
    layer = project.tiercel("run", "--json").layers["unit"]
    assert (layer.get("vanished"), layer["stopped_early"]) == (None, "1 selected test did not finish")


def watching_a_copied_page(project, watch, ignored):
    """The service reads page.txt once, and its command does not name it."""
    serve = """
        import glob, http.server as h, os, shutil, sys
        for one in glob.glob("*.txt"):
            shutil.copy(one, sys.argv[2])
        os.chdir(sys.argv[2])
        h.test(h.SimpleHTTPRequestHandler, port=int(sys.argv[1]), bind="127.0.0.1")
    """
    project.write("serve.py", serve)
    with_tests(
        project,
        'inputs = ["tests"]\nservices = ["site"]\n[service.site]\nrun = "{python} serve.py {port} {tmp}"',
        test_a="def test_a(): pass",
        test_b="def test_b(services): assert services['site'].http.get('/page.txt').text == 'good'",
    )
    project.write("page.txt", "good")
    project.write(".gitignore", "page.txt" * ignored)
    project.run("git", "init", "-q")
    watcher = watch()
    assert "Verdict: passed" in watcher.round()
    return watcher


@pytest.mark.parametrize("ignored", [False, True])
def test_no_pass_is_carried_over_a_change_to_a_services_code(project, watch, ignored):
    watcher = watching_a_copied_page(project, watch, ignored)
    assert "partial: 1 test" in watcher.save("tests/test_a.py", "def test_a(): assert 1")
    rested = time.time_ns()
    probe = project.outside / "clock"  # the clock of file times lags by some milliseconds
    eventually(lambda: probe.touch() or file_times.stat(probe).st_ctime_ns > rested)
    watcher.put("page.txt", "bad")
    assert "Verdict: failed" in watcher.save("tests/test_a.py", "def test_a(): assert 2")


@pytest.mark.parametrize("change", ["echo bad > page.txt", "rm page.txt"])
def test_an_ignored_file_that_changes_during_a_round_restarts_a_service(project, watch, change):
    watcher = watching_a_copied_page(project, watch, ignored=True)
    watcher.save("tests/test_a.py", f"import os\ndef test_a(): os.system('{change}')")
    said = watcher.save("tests/test_a.py", "def test_a(): assert 1")
    assert ('restarted service "site": page.txt changed' in said, "Verdict: failed" in said) == (
        True,
        True,
    ), said


def installed_module(project):
    return python_environment(project.root / ".venv") / "answers/__init__.py"


def editable_install(project):
    site, checkout = python_environment(project.root / ".venv"), project.outside / "library"
    (site / "answers.pth").write_text(str(checkout))
    (site / "answers-1.dist-info").mkdir()
    origin = {"url": checkout.as_uri(), "dir_info": {"editable": True}}
    (site / "answers-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    (site / "answers-1.dist-info/METADATA").write_text("Name: answers\nVersion: 1\n")
    return checkout / "answers.py"


def node_module(project):
    project.write("node_modules/.package-lock.json", "{}")
    return project.root / "node_modules/answers/index.js"


def workspace_package(project):
    project.write("package.json", '{"dependencies": {"answers": "*"}}')
    project.write("node_modules/.package-lock.json", "{}")
    module = project.write("packages/answers/index.js")
    (project.root / "node_modules/answers").symlink_to(module.parent, target_is_directory=True)
    return module


@pytest.mark.parametrize(
    "package",
    [
        installed_module,
        editable_install,
        node_module,
        pytest.param(workspace_package, marks=windows_lacks("symbolic links for every user")),
    ],
)
def test_a_service_restarts_when_a_file_of_its_packages_is_edited(project, watch, package):
    module, project.env["VIRTUAL_ENV"] = package(project), ""
    module.parent.mkdir(parents=True, exist_ok=True)
    name, run = (
        ("WORD", "{python} server.py") if module.suffix == ".py" else ("exports.WORD", "node server.js")
    )
    module.write_text(f"{name} = 'good'")
    project.write("server.py", SERVER)
    serve = "require('http').createServer((_, to) => to.end(WORD)).listen(process.argv[2], '127.0.0.1')"
    project.write("server.js", f"const {{ WORD }} = require('answers'); {serve}")
    test = "def test_a(services): assert 'good' in services['api'].http.get('/').text"
    service = f'[service.api]\nrun = "{run} {{port}}"\ninputs = ["server.*"]'
    with_tests(project, f'inputs = ["tests"]\nservices = ["api"]\n{service}', test_a=test)
    watcher = watch()
    assert "Verdict: passed" in watcher.round()
    assert "restarted" not in watcher.save("tests/test_a.py", f"{test}  # saved")
    module.write_text(f"{name} = 'bad'")
    said = watcher.save("tests/test_a.py", test)
    assert ('restarted service "api"' in said, "Verdict: failed" in said) == (True, True), said


def test_a_service_stays_up_beside_ignored_files_that_are_the_layers_own(project, watch):
    site = '[service.site]\nrun = "{python} -m http.server {port} --bind 127.0.0.1"'
    test = """
        import os, tempfile, time
        def test_a():
            os.system("echo >> app.log")
            open(f"{time.time()}.out", "w").close()
            tempfile.NamedTemporaryFile(dir=".", suffix=".out").close()
    """
    with_tests(project, f'inputs = ["tests"]\nservices = ["site"]\n{site}', test_a=test)
    project.write(".gitignore", "*.log\n*.out")
    project.write(".pytest_cache/.gitignore", "*")  # pytest renames it into place, which Wine does not follow
    project.run("git", "init", "-q")
    watcher = watch()
    watcher.round()
    rounds = [watcher.save("tests/test_a.py", f"{test}    # {number}") for number in range(2)]
    assert ["restarted" in one or "failed" in one for one in rounds] == [False, False], rounds


def test_a_typed_password_stays_out_of_the_next_rounds_log(project, watch):
    types = """
        from tiercel import eventually
        from tiercel.core import passwords
        def test_a(services):
            passwords.add("Zq7" + "wombat")  # as a password field does
            services["site"].http.get("/?word=Zq7" + "wombat")
            eventually(lambda: "wombat" in services["site"].log)
    """
    site = '[service.site]\nrun = "{python} -m http.server {port} --bind 127.0.0.1"'
    with_tests(project, f'services = ["site"]\n{site}', test_a=types, test_b="def test_b(): pass")
    watcher = watch()
    assert "Verdict: passed" in watcher.round()
    said = watcher.save("tests/test_b.py", "def test_b(services): raise Exception(services['site'].log)")
    assert ("word=***" in said, "wombat" in said) == (True, False), said


def test_two_layers_take_turns_with_a_fixed_port(project, watch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    layer = 'run = "true"\nservices = ["site"]\n'
    project.config(
        f'[service.site]\nrun = "{{python}} -m http.server {port} --bind 127.0.0.1"\nport = {port}\n'
        f'[layer.a]\n{layer}[layer.b]\n{layer}needs = ["a"]'
    )
    watcher = watch()
    assert "Verdict: passed" in watcher.round()
    assert "Verdict: passed" in watcher.save("notes.txt", "")


def test_keys_rerun_and_quit_and_a_debugger_keeps_its_input(project, watch):
    tests = "def test_good(): pass\ndef test_bad(): assert False\ndef test_other(): pass"
    with_tests(project, test_a=tests)
    watcher = watch("unit", "--", "-k", "not other", terminal=True)
    watcher.until("q: quit")
    assert watcher.ran() == ["test_good", "test_bad"]
    for key, expected in ("f", ["test_bad"]), ("\n", ["test_bad", "test_good"]):
        watcher.type(key)
        assert "1 of 2 failed" in watcher.until("q: quit")
        assert watcher.ran() == expected

    watcher.put("tests/test_a.py", "def test_bad():\n    q = 6\n    breakpoint()\n    assert False")
    watcher.until("(Pdb)")
    watcher.put("tests/test_a.py", "def test_bad(): assert 0")
    watcher.type("p q * 1111\n")
    watcher.until("6666")
    watcher.type("c\n")
    assert "Running again" in watcher.until("q: quit")
    watcher.type("q")
    assert watcher.process.wait(60) == 1


@pytest.mark.parametrize("other", [["--json"], ["--failed"], ["--shard", "1/2"], ["--save-timings"]])
def test_options_that_make_no_sense_are_refused(project, other):
    project.config('[layer.a]\nrun = "true"')
    outcome = project.tiercel("run", "--watch", *other)
    assert outcome.code == 4
    assert f"--watch cannot be used with {other[0]}" in outcome.stderr


def test_a_change_without_an_event_is_found_before_the_verdict(project, watch):
    project.config(f'[layer.a]\n{noting("a", "grep -q good ../b")}\ninputs = ["a", "../b"]')
    project.write("a", "1")
    project.write("../b", "good")
    watcher = watch()
    watcher.round()
    for text in ("2", "1"):  # the second is a cache hit, for as long as ../b is taken to be unchanged
        project.write("../b", "bad" if text == "1" else "good")
        shown = watcher.save("a", text)
    assert "Verdict: failed" in shown
