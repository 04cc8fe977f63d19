"""What counts as a layer's input without being named, and what does not."""

import json
import os
import sys

import pytest

from tests.limits import WINDOWS
from tests.runner.environments import python_environment
from tests.sh_lines import link, program


def layer(project, run, more="", inputs='["src/**"]'):
    project.write("src/code")
    project.config(f"[layer.unit]\nrun = {json.dumps(run)}\ninputs = {inputs}\n{more}")


def is_cached(project, **options):
    outcome = project.tiercel("run", "--json", **options)
    assert outcome.code == 0, outcome
    return all(one["cached"] for one in outcome.layers.values())


def reason(project, **options):
    outcome = project.tiercel("verify", "--json", **options)
    assert outcome.code == 3, outcome
    return outcome.layers["unit"]["reason"].removeprefix("needs a rerun: ")


@pytest.mark.parametrize(
    "name",
    ["uv.lock", "package-lock.json", "Cargo.lock", "go.sum", "requirements-dev.txt", ".env", ".nvmrc"],
)
def test_a_lock_file_counts(project, name):
    layer(project, "true")
    project.write(name, "1")
    assert (is_cached(project), is_cached(project)) == (False, True)
    project.write(name, "2")
    assert reason(project) == f"{name} changed"


def test_a_workspaces_lock_file_above_the_project_counts(project):
    project.write("pnpm-lock.yaml", "1")
    project.write("web/src/code")
    project.write("web/tiercel.toml", "[layer.unit]\nrun = 'true'\ninputs = ['src']")
    project.commit()
    is_cached(project, cwd="web")
    project.write("pnpm-lock.yaml", "2")
    assert reason(project, cwd="web") == "../pnpm-lock.yaml changed"


@pytest.mark.parametrize(
    "record", ["web/node_modules/.package-lock.json", "web/node_modules/@a/b/package.json"]
)
def test_nodes_installed_packages_count_in_the_folder_that_a_command_enters(project, record):
    layer(project, "cd web && node -e 0")
    project.write(record, "{}")
    is_cached(project)
    project.write("web/node_modules/.vite/results.json")
    assert is_cached(project)
    project.write(record, '{"version": "2"}')
    assert reason(project) == "web/node_modules changed"


def test_pythons_installed_packages_count(project):
    site = python_environment(project.root / ".venv")
    layer(project, "{python} -c pass")
    project.write(site / "dep-1.dist-info/RECORD", "dep.py,sha256=a")
    own = {"VIRTUAL_ENV": ""}
    assert (is_cached(project, env=own), is_cached(project, env=own)) == (False, True)
    assert "Python packages" in reason(project)
    project.write(site / "dep-1.dist-info/RECORD", "dep.py,sha256=b")
    assert "the Python packages in .venv" in reason(project, env=own)


@pytest.mark.parametrize(
    "run",
    ["checker", "npm test", ["checker"]]
    + (
        ["checker | cat", "tests", "call .\\tests.cmd"]
        if WINDOWS
        else ["env A=1 checker | cat", "sh test.sh", "make -s"]
    ),
)
def test_the_program_that_a_command_leads_to_counts(project, run):
    layer(project, run)
    project.write("test.sh", '. "$(dirname "$0")/lib.sh"')
    project.write("tests.cmd", '@call "%~dp0lib.cmd"')
    project.write("lib.cmd", b"@rem caf\xe9\r\n@call checker")
    project.write("lib.sh", "if true; then checker; fi")
    project.write("Makefile", "all:\n\t@checker\n")
    project.write("package.json", '{"scripts": {"test": "npm run inner", "inner": "checker"}}')
    program(project.outside / "checker")
    project.env |= {"PATH": f"{project.outside}{os.pathsep}{project.env['PATH']}"}
    project.env |= {"npm_config_update_notifier": "false"}
    assert (is_cached(project), is_cached(project)) == (False, True)
    assert is_cached(project, env={"PATH": f"{project.env['PATH']}{os.pathsep}{project.temp}"})
    program(project.outside / "checker", "exit 1")
    assert reason(project) == 'the program "checker" changed'
    assert project.tiercel("run").code == 1


@pytest.mark.parametrize(
    ("run", "name"),
    [
        ('echo "${TARGET:-x}"', "TARGET"),
        ("sh test.sh", "INSIDE"),
        ("{python} -c pass", "PYTHONWARNINGS"),
        ("node -e 0", "NODE_ENV"),
        ("true", "GOFLAGS"),
        ("true", "CI"),
    ],
)
def test_a_variable_that_a_command_names_or_that_steers_it_counts(project, run, name):
    layer(project, run)
    project.write("test.sh", "echo $INSIDE")
    is_cached(project, env={name: "ignore"})
    assert is_cached(project, env={name: "ignore", "UNRELATED": "1", "PYTHONUNBUFFERED": "1"})
    assert reason(project, env={name: "default"}) == f"${name} changed"


def test_a_gates_variable_counts_for_a_layer_that_is_not_behind_the_gate(project):
    layer(project, 'echo "$MODE"', "[gate.live]\nenv = { MODE = 'live' }")
    is_cached(project, env={"MODE": "a"})
    assert reason(project, env={"MODE": "b"}) == "$MODE changed"


def test_a_gates_secret_need_not_be_there_to_verify(project):
    layer(project, 'test -n "$LOGIN"', "requires = ['live']\n[gate.live]\nsecrets = ['LOGIN']")
    project.write(
        "tiercel.toml", (project.root / "tiercel.toml").read_text() + "\n[profile.all]\nrequire = ['live']"
    )
    assert project.tiercel("run", env={"LOGIN": "opensesame"}).code == 0
    assert project.tiercel("verify", "--profile", "all", "--json").layers["unit"]["verdict"] == "passed"


@pytest.mark.parametrize("versions", ["12", "21"])
def test_a_pass_with_one_tool_version_does_not_cancel_a_failure_with_another(project, versions):
    layer(project, "printenv V | grep -q 2", "tools = ['printenv V']")
    for version in versions:
        assert project.tiercel("run", env={"V": version}).code == 2 - int(version)
    assert project.tiercel("verify", env={"V": "1"}).code == 1
    assert reason(project, env={"V": "3"}) == 'the output of "printenv V" changed'


def test_new_inputs_are_not_told_as_removed_files(project):
    project.write("README.md")
    project.config("[layer.unit]\nrun = 'true'")
    is_cached(project)
    layer(project, "true")
    assert reason(project) == "tiercel.toml or Tiercel's version changed"


TESTS = """
    import pathlib, sqlite3, subprocess, sys
    import helper
    def test_all():
        assert helper.OK
        pathlib.Path("data/table.csv").read_text()
        list(pathlib.Path("cases").glob("*.json"))
        sqlite3.connect("file:data/rows.db?mode=ro", uri=True).close()
        subprocess.run([sys.executable, "tools/tool.py"], check=True)
        try:
            open("optional.cfg").close()
        except FileNotFoundError:
            pass
        try:
            import local_settings
        except ImportError:
            pass
        pathlib.Path("scratch.txt").write_text("x")
        pathlib.Path("scratch.txt").read_text()
"""
PYTEST_LAYERS = ["pytest = 'tests'", "pytest = 'tests'\nworkers = 2", "run = '{python} -m pytest -q tests'"]


@pytest.mark.parametrize("table", PYTEST_LAYERS, ids=["plugin", "xdist", "run"])
def test_what_pytest_imported_read_or_would_collect_counts(project, table):
    files = {"helper.py": "OK = True", "tests/test_a.py": TESTS, "pytest.ini": "[pytest]"}
    for name in ("src/code", "data/table.csv", "data/rows.db", "cases/a.json", "tools/tool.py", *files):
        project.write(name, files.get(name, ""))
    project.config(f"[layer.unit]\n{table}\ninputs = ['src']")
    assert not is_cached(project)
    for name in (
        "README.md",
        "data/unread.csv",
        "unimported.py",
        "tests/notes.md",
        "tests/build/test_copy.py",
        "scratch.txt",
    ):
        project.write(name, "unrelated")
    project.write("tiercel.toml", (project.root / "tiercel.toml").read_text() + "\n# a comment")
    assert is_cached(project)

    for name in ("data/table.csv", "data/rows.db", "tools/tool.py", *files):
        before = (project.root / name).read_bytes()
        project.write(name, before + b"\n")
        assert reason(project) == f"{name} changed"
        project.write(name, before)
    for name in ("optional.cfg", "local_settings.py", "tests/new/test_b.py", "tests/conftest.py"):
        project.write(name)
        assert reason(project) == f"{name} was added"
        (project.root / name).unlink()
    assert project.tiercel("verify").code == 0
    project.write("cases/b.json")
    assert reason(project) == "the list of files in cases changed"


def test_a_service_and_a_program_that_a_test_starts_count(project):
    for name in ("src/code", "site/page", "kb.sh"):
        project.write(name)
    project.write("server.sh", "echo up; exec sleep 600")
    project.write("test_a.py", "def test_a(services, cli):\n    services['web']\n    cli.run()")
    project.config("""
        [layer.unit]
        pytest = "test_a.py"
        inputs = ["src"]
        [service.web]
        run = "sh server.sh"
        ready = { log = "up" }
        inputs = ["site"]
        [cli.kb]
        run = "sh {root}/kb.sh"
    """)
    assert (is_cached(project), is_cached(project)) == (False, True)
    for name in ("site/page", "kb.sh", "server.sh"):
        project.write(name, "changed")
    assert reason(project) == "kb.sh changed, server.sh changed, site/page changed"


def test_what_a_ready_made_check_tests_counts(project):
    layer(project, "tiercel acp check --help", "[agent.kb]\nrun = 'sh {root}/kb.sh'")
    project.write("kb.sh")
    assert (is_cached(project), is_cached(project)) == (False, True)
    project.write("kb.sh", "exit 1")
    assert reason(project) == "kb.sh changed"


SERVED = "pytest = 'test_a.py'\nservices = ['web']\n[service.web]\nrun = "
STARTS = "import subprocess, sys\ndef test_a(): subprocess.run({}, check=True)"


@pytest.mark.parametrize(
    ("table", "files", "edited"),
    [
        (f"{SERVED}'{{python}} -m http.server {{port}} -b 127.0.0.1 -d site'", {}, "site/index.html"),
        ("run = '{python} check.py'", {"check.py": "import os, app.core as c"}, "app/core.py"),
        ("run = 'node a.js'", {"a.js": "require('./lib')", "lib/index.js": "require('../b.js')"}, "b.js"),
        ("run = 'make'", {"Makefile": "include rules.mk\nall:\n\ttrue"}, "rules.mk"),
        (
            "pytest = '.'",
            {"test_a.py": STARTS.format("[sys.executable, '-m', 'app.main']"), "app/main.py": ""},
            "app/b.py",
        ),
        ("pytest = '-p early'", {"early.py": "open('read.txt').close()"}, "read.txt"),
        ("pytest = '--doctest-glob=*.md'", {}, "docs/guide.md"),
    ],
    ids=["served folder", "python import", "node import", "include", "child", "early plugin", "doctest"],
)
def test_what_other_processes_evidently_read_counts(project, table, files, edited):
    for name, text in {"src/code": "", "test_a.py": "def test_a(): pass", edited: "", **files}.items():
        project.write(name, text)
    project.config(f"[layer.unit]\ninputs = ['src']\n{table}")
    assert (is_cached(project), is_cached(project)) == (False, True)
    project.write(edited, "\n")
    assert reason(project) == f"{edited} changed"


def test_an_import_counts_however_it_is_written_and_even_if_git_ignores_the_module(project):
    lines = [
        "try: from one import *\nexcept ImportError: pass",
        "if True: import os, \\\n  two",
        "__import__('three'); import größe, package.five",
        "import sys; sys.path.append('lib/deep'); import six_",
    ]
    modules = ["one.py", "two.py", "three.py", "größe.py", "package/five.py", "lib/deep/six_.py"]
    for name in modules:
        project.write(name)
    project.write("package/__init__.py", "try: import later\nexcept ImportError: pass")
    project.write(".gitignore", "one.py\nfive.py\nlater.py")
    project.write("check.py", "\n".join(lines))
    layer(project, "{python} check.py")
    assert not is_cached(project)
    for name in modules:
        project.write(name, "\n")
        assert reason(project) == f"{name} changed"
        project.write(name)
    project.write("later.py")
    assert reason(project) == "later.py was added"


@pytest.mark.parametrize("ignored", ["", "price.py"])
def test_bytecode_does_not_hide_an_edit_that_keeps_the_size_and_the_time(project, ignored):
    module = project.write("price.py", "PRICE = 1")
    project.write("check.py", "assert __import__('pri' + 'ce').PRICE == 1")
    project.write(".gitignore", ignored)
    project.config('[layer.a]\nrun = "{python} check.py"')
    options = {"env": {"PYTHONDONTWRITEBYTECODE": ""}}
    assert project.tiercel("run", **options).code == 0
    before = module.stat()
    project.write("price.py", "PRICE = 2")
    os.utime(module, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.tiercel("run", **options).code == 1


@pytest.mark.parametrize("renamed", ["app", "app/price.py"])
def test_a_rename_that_changes_only_the_case_counts(project, renamed):
    project.write("app/price.py")
    project.write("check.py", "import app.price")
    layer(project, "{python} check.py")
    assert not is_cached(project)
    aside = (path := project.root / renamed).rename(project.outside / "aside")  # Wine ignores a direct one
    aside.rename(path.with_name(path.name.capitalize()))
    assert reason(project).startswith("app/price.py ")


def test_a_workspace_package_that_the_layers_package_depends_on_counts(project):
    project.write("app/package.json", '{"devDependencies": {"@a/lib": "*"}}')
    project.write("lib/package.json", '{"dependencies": {"deep": "*"}}')
    for name, place in (("lib", "@a/lib"), ("deep", "deep"), ("unused", "unused")):
        project.write(f"{name}/index.js")
        (project.root / "node_modules/@a").mkdir(parents=True, exist_ok=True)
        link(project, project.root / "node_modules" / place, project.root / name)
    layer(project, "node -e 0", "cwd = 'app'", inputs="['app']")
    is_cached(project)
    project.write("unused/index.js", "edit")
    assert is_cached(project)
    project.write("deep/index.js", "edit")
    assert reason(project) == "deep/index.js changed"


def test_a_pytest_that_could_not_be_watched_rests_on_the_whole_tree(project):
    layer(project, "{python} -m pytest -q", "env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD = '1' }")
    project.write("test_a.py", "def test_a(): pass")
    assert (is_cached(project), is_cached(project)) == (False, True)
    project.write("anything")
    assert reason(project) == "anything was added"


def test_a_file_that_is_edited_after_pytest_read_it_proves_nothing(project):
    project.write("expected", "good")
    project.write(
        "test_a.py",
        "import os\ndef test_a(): open('expected').close(), os.system('echo bad > expected')",
    )
    layer(project, "{python} -m pytest -q")
    outcome = project.tiercel("run")
    assert (outcome.code, "inputs changed during the run: expected changed" in outcome.text) == (3, True)


def test_a_dependency_that_was_patched_by_hand_counts(project):
    site = python_environment(project.root / ".venv")
    project.write(site / "dep/__init__.py", "OK = True")
    relink = "os.link(dep.__file__, os.environ['OUTSIDE'] + f'/{os.getpid()}')"  # as another install would
    project.write("test_a.py", f"import dep, os\ndef test_a():\n    {relink}\n    assert dep.OK")
    layer(project, "{python} -m pytest -q")
    project.env["VIRTUAL_ENV"] = ""
    assert (is_cached(project), is_cached(project)) == (False, True)
    project.write(site / "dep/__init__.py", "OK = False")
    assert project.tiercel("run").code == 1


@pytest.fixture
def shop(project):
    """A project with a `src` layout, a second checkout beside it, and an environment that has neither."""
    for home in (project.root, project.outside / "other"):
        project.write(home / "pyproject.toml", "[project]\nname = 'Shop-Front'\nversion = '1'")
        project.write(home / "src/shop/__init__.py", "PRICE = 1")
    project.write(
        "test_a.py", "import shop, unittest\nclass Test(unittest.TestCase):\n    def test_a(self): shop.PRICE"
    )
    project.env["VIRTUAL_ENV"] = str(project.outside / "env")
    return python_environment(project.outside / "env")


def install(site, source):
    (site / "shop.pth").write_text(f"import sys; sys.path.append({str(source / 'src')!a})")
    (site / "shop_front-1.dist-info").mkdir(exist_ok=True)
    origin = {"url": source.as_uri(), "dir_info": {"editable": True}}
    (site / "shop_front-1.dist-info/direct_url.json").write_text(json.dumps(origin))


@pytest.mark.parametrize(
    "table", ["pytest = '.'", "run = '{python} -m pytest'", "run = '{python} -m unittest'"]
)
def test_tests_that_import_another_checkout_prove_nothing(project, shop, table):
    project.config(f"[layer.unit]\n{table}")
    install(shop, project.outside / "other")
    outcome = project.tiercel("run")
    assert (outcome.code, "another checkout" in outcome.text) == (3, True), outcome
    assert project.tiercel("verify").code == 3
    install(shop, project.root)
    assert project.tiercel("run").code == project.tiercel("verify").code == 0


def test_an_installed_copy_stands_for_the_source_only_while_they_are_the_same(project, shop):
    project.config("[layer.unit]\npytest = '.'\ninputs = ['test_a.py']")
    project.write(shop / "shop/__init__.py", "PRICE = 1")
    (shop / "shop_front-1.dist-info").mkdir()
    assert (is_cached(project), is_cached(project)) == (False, True)
    project.write("src/shop/__init__.py", "PRICE = 2")
    outcome = project.tiercel("run")
    assert (outcome.code, "an installed copy that differs" in outcome.text) == (3, True), outcome


def test_a_library_that_is_developed_beside_the_project_is_an_input(project):
    project.write(project.outside / "lib/pyproject.toml")
    library = project.write(project.outside / "lib/helper.py", "OK = True")
    project.write("pyproject.toml")
    project.write("test_a.py", "import helper\ndef test_a(): assert helper.OK")
    layer(project, [sys.executable, "-m", "pytest"], f"env = {{ PYTHONPATH = '{library.parent}' }}")
    assert (is_cached(project), is_cached(project)) == (False, True)
    library.write_text("OK = False")
    assert project.tiercel("run").code == 1


@pytest.mark.parametrize("listed", ['services = ["api"]', ""])
def test_an_edit_in_a_services_package_counts_and_a_fresh_install_does_not(project, listed):
    project.env["VIRTUAL_ENV"] = ""
    site = python_environment(project.root / ".venv")

    def install():
        project.write(site / "web.py", "import runpy; runpy.run_module('http.server', run_name='__main__')")
        project.write(site / "web-1.dist-info/RECORD", "web.py,sha256=a")

    install()
    project.write(
        "test_a.py", "def test_a(services): assert services['api'].http.get('/').status_code == 200"
    )
    service = '[service.api]\nrun = "{python} -m web {port} --bind 127.0.0.1"'
    project.config(f'[layer.unit]\npytest = "test_a.py"\ninputs = ["test_a.py"]\n{listed}\n{service}')
    assert (is_cached(project), is_cached(project)) == (False, True)
    install()
    assert is_cached(project)
    project.write(site / "web.py", "raise SystemExit(1)")
    assert reason(project).endswith("site-packages/web.py changed")
    assert project.tiercel("run").code != 0


def test_an_ignored_module_counts_for_a_layer_without_inputs(project):
    project.write("check.py", "import local")
    project.write("local.py", "A = 1")
    project.write(".gitignore", "local.py")
    project.config('[layer.unit]\nrun = "{python} check.py"')
    assert (project.tiercel("run").code, project.tiercel("verify").code) == (0, 0)
    project.write("local.py", "raise SystemExit(1)")
    assert reason(project) == "local.py changed"


@pytest.mark.parametrize(
    "steps",
    [
        ["python -m api.main"],
        ["python -c pass api.main:app"],
        ["python -c pass --app api"],
        ["cd api", "python main.py"],
        ['cd /d "%~dp0api"' if WINDOWS else 'cd "$(dirname "$0")/api"', "python -m main"],
    ],
)
def test_what_a_script_has_python_import_counts(project, steps):
    program(project.root / "launch", *steps)
    project.write("api/main.py", "try: import prices\nexcept ImportError: pass")
    project.write("prices.py", "A = 1")
    layer(project, "launch.cmd" if WINDOWS else "./launch")
    assert (is_cached(project), is_cached(project)) == (False, True)
    project.write("prices.py", "A = 22")
    assert reason(project) == "prices.py changed"


def test_bytecode_does_not_hide_a_quick_edit_in_a_library_of_a_service(project):
    project.env |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": str(project.outside)}
    text = "import runpy; assert {}; runpy.run_module('http.server', run_name='__main__')"
    module = project.write(project.outside / "web.py", text.format(1))
    service = '[service.api]\nrun = "{python} -m web {port} --bind 127.0.0.1"'
    project.config(f'[layer.unit]\nrun = "{{python}} -c pass"\nservices = ["api"]\n{service}')
    assert project.tiercel("run").code == 0
    module.touch()  # a save, an import, and another save within that second
    assert project.run("python", "-m", "py_compile", module).code == 0
    before = module.stat()
    module.write_text(text.format(0))
    os.utime(module, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.tiercel("run").code != 0
