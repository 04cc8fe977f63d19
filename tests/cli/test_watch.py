import socket

import pytest

from devtools.isolation import rerun_isolated
from devtools.peers import python_env
from tests.cli.test_guard import watch
from tests.limits import needs_guard
from tests.programs import PYTHON
from tiercel.cli import copies, watching
from tiercel.core.errors import Unproven


@needs_guard
def test_it_works_on_a_copy_with_git(project):
    project.write("kept.txt", "kept")
    project.commit()
    code, message = watch(project, "sh", "-c", "git rm -q kept.txt; echo x > new.txt; echo y > ~/.toolrc")
    assert code == 1
    for fact in ("removed kept.txt", "created new.txt", "changed .git/index", "created ~/.toolrc"):
        assert fact in message
    assert project.run("git", "status", "--porcelain", "--ignored").stdout == ""
    assert list(project.temp.iterdir()) == []


@needs_guard
@pytest.mark.parametrize("words", ["clean --dry-run", "status", "diff", "log"])
def test_git_that_only_looks_is_clean(project, words):
    project.write("tracked.txt", "x")
    project.commit()
    project.write("untracked.txt")
    code, message = watch(project, "git", *words.split())
    assert code == 0, message


@needs_guard
def test_a_lock_file_is_a_note(project):
    project.commit()
    project.write("new.txt")
    code, message = watch(project, "git", "add", "--dry-run", "new.txt")
    assert (code, "touched .git/index.lock, and left it as it was" in message) == (0, True), message


@needs_guard
@pytest.mark.parametrize(
    ("script", "fact"),
    [
        ("printf same > file", "changed file"),
        ("cp -p file $TMPDIR; printf SAME > file; touch -r $TMPDIR/file file", "changed file"),
        ("chmod 700 folder", "changed folder/"),
        ("touch folder", "changed folder/"),
        ("mv file other", "created other"),
        ("mkdir empty; exit 3", "created empty/"),
        ("rm -rf $HOME $PWD", "removed ~/"),
        ("echo x > ../beside", "tried to write ../beside"),
        ("echo x > inside", "changed file"),
        ("sleep 60 &", "left running sleep 60"),
        ("rm -r __pycache__", "removed __pycache__/old.pyc"),
        ("rm -f ~/.toolrc", "tried to remove ~/.toolrc"),
        ("echo x >> $XDG_DATA_HOME/history; true", "tried to write ~/.local/share/history"),
    ],
)
def test_a_change_in_the_private_folders_fails(project, script, fact):
    project.write("file", "same")
    project.write("folder/x")
    project.write("__pycache__/old.pyc")
    (project.root / "inside").symlink_to(project.root / "file")
    code, message = watch(project, "sh", "-c", script)
    assert (code, fact in message) == (1, True), message
    assert (project.root / "file").read_text() == "same"


@needs_guard
@pytest.mark.parametrize(
    "script",
    [
        "rm -f ~/lock; touch ~/lock; rm ~/lock; rm -f ~/lock",
        "echo > ~/a/lock || { mkdir ~/a; echo > ~/a/lock; }; rm -r ~/a",
        "ln file $TMPDIR/door; echo x >> $TMPDIR/door; test $(cat file) = same",
        'python -c \'import sqlite3; sqlite3.connect(":memory:").execute("create table a(b)")\'',
    ],
)
def test_what_leaves_all_as_it_was_passes(project, script):
    project.write("file", "same")
    code, message = watch(project, "sh", "-c", script)
    assert (code, "(exit 0)" in message) == (0, True), message


@needs_guard
def test_dependency_folders_can_be_read_and_not_written(project):
    real = project.write("node_modules/pkg/index.js", "module.exports = 'x'")
    code, message = watch(
        project, "node", "-e", "fs.writeFileSync('node_modules/pkg/index.js', require('pkg'))"
    )
    assert (code, f"tried to overwrite {real}" in message) == (1, True), message


@needs_guard
def test_the_exit_code_does_not_decide(project):
    outcome = project.tiercel(
        "cli", "watch", "--junit", "out.xml", "--", "sh", "-c", "echo sorry >&2; exit 9"
    )
    assert outcome.code == 0
    assert "sorry" in outcome.stdout
    assert "ended with exit 9" in outcome.stdout
    assert "<testcase" in (project.root / "out.xml").read_text()


def test_what_could_not_be_seen_to_its_end_is_unproven(project):
    assert (
        project.tiercel(
            "cli", "watch", "--timeout", "100ms", "--", *PYTHON, "import time; time.sleep(60)"
        ).code
        == 3
    )
    missing = project.tiercel("cli", "watch", "--", "no-such-program")
    assert (missing.code, "is not on PATH" in missing.stderr) == (3, True)
    assert project.tiercel("cli", "watch").code == 4


def test_only_the_variables_that_are_asked_for_get_through(project):
    names = ("MINE", "OTHER", "API_TOKEN")
    script = f"import os; print(*('[%s]' % os.getenv(name, '') for name in {names})); print(input())"
    options = ("--env", "MINE", "--env", "API_TOKEN=very-secret-1", "--stdin", project.write("in", "fed"))
    outcome = project.tiercel(
        "cli", "watch", *options, "--", *PYTHON, script, env={"MINE": "a", "OTHER": "b"}
    )
    assert "[a] [] [***]\n    fed" in outcome.stdout


def test_where_it_can_only_observe_clean_is_unproven_and_a_change_fails(project, unguarded):
    clean = unguarded("tiercel", "cli", "watch", "--", *PYTHON, "pass")
    assert clean.code == 3
    assert "the network were not watched" in clean.stdout
    project.write("node_modules/a.js")
    script = "import os, sys; os.remove('node_modules/a.js'); [open(p, 'w') for p in sys.argv[1:]]"
    changed = unguarded("tiercel", "cli", "watch", "--", *PYTHON, script, "new", project.outside / "new")
    assert (changed.code, "created new" in changed.stdout) == (1, True)
    assert "removed node_modules/a.js" in changed.stdout
    assert (project.root / "node_modules/a.js").exists()
    assert not (project.root / "new").exists()


@needs_guard
@pytest.mark.parametrize("fault", ["lets it through", "stays silent"])
def test_a_guard_that_misses_the_known_leak_is_not_trusted(monkeypatch, fault):
    real = watching.execute
    broken = {"lets it through": lambda call, zones: real(call), "stays silent": lambda *a: (real(*a)[0], [])}
    monkeypatch.setattr(watching, "execute", broken[fault])
    assert "known leak" in watching._test_the_guard.__wrapped__()


def test_a_folder_past_the_limit_is_refused_before_anything_is_copied(project, monkeypatch):
    monkeypatch.setattr(copies, "MOST_FILES", 3)
    for number in range(5):
        project.write(f"file{number}")
    with pytest.raises(Unproven, match="too large to copy"):
        copies.copy_folder(project.root, project.outside, link_dependencies=True)
    assert list(project.outside.iterdir()) == []


@needs_guard
def test_pip_dry_run_connects_to_its_index(project, request):
    import zipfile

    with zipfile.ZipFile(project.root / "some-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("some-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: some\nVersion: 1\n")
        wheel.writestr(
            "some-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("some-1.dist-info/RECORD", "")
    pip = python_env("cli-pip", "pip==24.2") / "pip"
    if rerun_isolated(request):
        return
    with socket.create_server(("127.0.0.1", 0)) as index:
        address = f"127.0.0.1:{index.getsockname()[1]}"
        options = ("--dry-run", "--retries=0", f"--index-url=http://{address}/simple")
        own = ("env", "PIP_CONFIG_FILE=/dev/null")
        code, message = watch(project, *own, pip, "install", *options, "./some-1-py3-none-any.whl")
    assert (code, f"tried to connect to {address}" in message) == (1, True), message
