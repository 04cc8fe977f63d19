"""The `cli` fixture, through real pytest runs. The faults are those that users of other runners report."""

# ruff: noqa: E501  # the programs in strings keep their own lines
import json
import re
import subprocess

import pytest

from tests.limits import WINDOWS, WINE, needs_guard
from tests.programs import PY, interruptible, press_ctrl_c
from tiercel import eventually
from tiercel.cli.result import Result
from tiercel.cli.snapshots import Output
from tiercel.process.supervised import Exit
from tiercel.shell.commands import CMD
from tiercel.shell.plain import without_shell

SH = '[cli.sh]\nrun = ["sh", "-c"]\n'


def passes(project, tests, *arguments, **options):
    project.write("test_it.py", tests)
    outcome = project.pytest("-q", *arguments, **options)
    assert outcome.code == 0, outcome
    return outcome


def test_the_reported_faults_of_other_runners(project):
    project.config(PY)
    outcome = passes(
        project,
        r"""
        import os, pytest
        from tiercel.process.supervised import is_dead

        LEAVE = "import subprocess as s, sys; c = s.Popen([sys.executable, '-Sc', 'import time; time.sleep(60)'], start_new_session=True)"

        def test_a_megabyte_on_every_stream_at_once(cli):
            script = "import sys; [print(end='0' * 10**6, file=to, flush=True) for to in (sys.stdout, sys.stderr)]; print(end=input())"
            result = cli.run(script, stdin=b"x" * 1_000_000, timeout=30)
            assert (len(result.stdout_bytes), len(result.stderr_bytes)) == (2_000_000, 1_000_000)

        def test_input_that_is_never_read(cli):
            cli.run("pass", stdin=b"x" * 1_000_000)

        def test_a_leftover_does_not_hold_it_up(cli):
            result = cli.run(f"{LEAVE}; print('hi')", timeout=30)
            assert (result.stdout, {leak.command[-14:] for leak in result.leaks}) == ("hi\n", {"time.sleep(60)"})
            assert is_dead(result.leaks[0].pid)

        def test_a_timeout_ends_the_grandchild_and_keeps_the_output(cli):
            seconds = 5 if os.name == "nt" else 1
            with pytest.raises(AssertionError, match=rf"did not finish within {seconds} s[\s\S]*so far") as raised:
                cli.run(f"{LEAVE}; print('so far', c.pid, flush=True); c.wait()", timeout=seconds)
            assert is_dead(int(str(raised.value).split("so far")[-1].split()[0]))

        def test_odd_bytes_are_kept_and_the_systems_line_ending_is_a_newline(cli):
            result = cli.run(r"import os; os.write(1, b'a\xff\r\n')")
            ending = "\n" if os.name == "nt" else "\r\n"
            assert (result.stdout_bytes, result.stdout) == (b"a\xff\r\n", f"a\ufffd{ending}")

        def test_ci_does_not_turn_on_styling(cli):
            assert cli.run("import os; print({'GITHUB_ACTIONS', 'FORCE_COLOR', 'CI'} & {*os.environ})").stdout == "set()\n"
        """,
        env={"GITHUB_ACTIONS": "true", "FORCE_COLOR": "1", "CI": "true"},
    )
    assert re.search(r"left a process behind, which was ended: .*sleep\(60\)", outcome.stdout)
    assert project.processes() == []


@needs_guard
def test_prompts_and_watching(project):
    project.config(f'{SH}[cli.python]\nrun = ["{{python}}", "-c"]\n')
    passes(
        project,
        r"""
        import pytest

        def test_prompts_on_the_terminal_are_answered(cli):
            script = "import getpass; print(input('Name? '), len(getpass.getpass()))"
            result = cli["python"].run(script, answers={"Name?": "Zoë", "Password:": "hunter2"}, watch=True)
            assert "Zoë 7" in result.stdout and "hunter2" not in result.stdout
            assert "got y" in cli["sh"].run("printf 'Sure? ' >/dev/tty; read a </dev/tty; echo got $a", answers=[("Sure?", "y")]).stdout

        def test_without_a_terminal_a_prompt_fails_quickly(cli):
            with pytest.raises(AssertionError, match="/dev/tty"):
                cli["sh"].run("read answer </dev/tty", timeout=30)

        def test_a_prompt_that_never_comes_is_named(cli):
            with pytest.raises(AssertionError, match='never showed the prompt "Sure?'):
                cli["sh"].run("echo done", answers={"Sure?": "y"})

        def test_one_that_first_asks_where_the_cursor_is_gets_both_answers(cli):
            script = r"stty raw -echo; printf '\033[6n'; head -c 8 >/dev/null; stty sane; printf 'Sure? '; read a; echo got $a"
            assert "got y" in cli["sh"].run(script, answers={"Sure?": "y"}).stdout

        def test_watching(cli):
            import os
            (cli.cwd / "mine").write_text("x")
            cli["sh"].run("cat mine", watch=True)
            with pytest.raises(AssertionError, match="changed mine"):
                cli["sh"].run("printf y > mine", watch=True)
            held = cli["sh"].run(f"touch {os.environ['OUTSIDE']}/x", exit=1, watch="report")
            assert held.effects[0].target.endswith("outside/x")
        """,
    )
    assert list(project.outside.iterdir()) == []


def test_ctrl_c_ends_children_in_their_own_group(project):
    project.config(PY)
    script = "import subprocess as s, sys; s.run([sys.executable, '-Sc', f'import time; time.sleep({61})'], start_new_session=True)"
    project.write("test_it.py", f"def test_it(cli): cli.run({script!r})")
    with project.start(*interruptible("pytest"), stdout=subprocess.DEVNULL) as running:
        eventually(lambda: "sleep(61)" in str(project.processes()), timeout=60)
        press_ctrl_c(project, running)
    eventually(lambda: not project.processes() and not list(project.temp.iterdir()))


def test_folders_results_and_failures(project, program):
    tool = """
        import os, pathlib, sys
        print(pathlib.Path(os.environ["XDG_CONFIG_HOME"], "tool.json").read_text())
        (pathlib.Path.home() / "last").write_text(sys.argv[1])
        """
    program("bin/tool", tool, python=True)
    project.write("samples/data.txt", "sample")
    project.write(
        "samples/use.py",
        "import os, sys; print(open('data.txt').read(), *sys.argv[1:]); os.remove('data.txt')",
    )
    project.write("pkg/__main__.py", "print('module')")
    project.write("my scripts/hi.py", "import sys; print(sys.argv[1:])")
    project.config(f"""
        [cli.tool]
        run = "bin/tool"
        files = {{ ".config/tool.json" = '{{"a": 1}}' }}
        [cli.module]
        run = "{{python}} -m pkg"
        [cli.script]
        run = '{{python}} "my scripts/hi.py"'
        [cli.samples]
        run = "cd . && {{python}} use.py"
        cwd = "samples"
        {PY}""")
    passes(
        project,
        r"""
        import os, pytest
        from tiercel.core.errors import UsageError

        def test_programs_share_one_private_home(cli):
            assert cli["tool"].run("a b").json == {"a": 1}
            script = "import pathlib as p; print((p.Path.home() / 'last').read_text(), p.Path.cwd())"
            assert cli["py"].run(script).stdout == f"a b {cli.cwd}\n"
            assert str(cli.home) != os.path.expanduser("~")

        def test_the_next_test_starts_afresh(cli):
            assert cli["py"].run("import os; print(os.listdir(), os.listdir(os.environ['HOME']))").stdout == "[] ['.config']\n"

        def test_a_module_a_script_and_a_copied_folder(cli):
            assert cli["module"].run().stdout == "module\n"
            assert cli["script"].run('a "b" & %CD%\n项').stdout == repr(['a "b" & %CD%\n项']) + "\n"
            assert cli["samples"].run("it's").stdout == "sample it's\n"

        def test_a_wrong_exit_code_shows_the_command_and_stderr(cli):
            with pytest.raises(AssertionError, match=r"py 'raise SystemExit\(int\)' ended with exit 1, not 0.\n  stderr:\n    <class 'int'>"):
                cli["py"].run("raise SystemExit(int)")
            assert cli["py"].run("raise SystemExit(3)", exit=(2, 3)).exit_code == 3
            assert cli["py"].run("import os; os.kill(os.getpid(), 9)", exit=None).exit_code == (9 if os.name == "nt" else -9)

        def test_env_is_added_and_removed(cli):
            script = "from os import getenv; print(getenv('A'), getenv('NO_COLOR'))"
            assert cli["py"].run(script, env={"A": "1", "NO_COLOR": None}).stdout == "1 None\n"

        def test_bad_json_says_what_was_printed(cli):
            with pytest.raises(AssertionError, match=r"printed no valid JSON[\s\S]*NaN"):
                cli["py"].run("print('NaN')").json

        def test_misuse(cli):
            with pytest.raises(UsageError, match="several programs"):
                cli.run("x")
            with pytest.raises(UsageError, match='Did you mean "tool"'):
                cli["tol"]
            with pytest.raises(TypeError, match="each argument on its own"):
                cli["py"].run(["a", "b"])
        """,
    )
    assert (project.root / "samples/data.txt").exists()
    assert list(project.temp.iterdir()) == []


def test_watching_without_the_guard_is_no_pass(project, unguarded):
    project.config(PY)
    project.write("test_it.py", "def test_it(cli): cli.run('pass', watch=True)")
    outcome = unguarded("pytest")
    assert (outcome.code, "Effects can only be observed here" in outcome.stdout) == (1, True)


def test_live_tests_get_their_gates_secrets_and_no_other_test_does(project):
    project.write(".env", "LIVE_KEY=s3cret-from-file\n")
    project.config(f"""{PY}
        [gate.live]
        secrets = ["LIVE_KEY"]
        env_file = ".env"
        [gate.video]
        needs = ["live"]
        env = {{ VIDEO = "1" }}""")
    project.write(
        "test_it.py",
        """
        import pytest

        @pytest.mark.requires("video")
        def test_video(cli):
            cli.run("import os, sys; sys.exit(os.environ['LIVE_KEY'])", "s3cret-" + "from-file")

        def test_offline(cli):
            assert cli.run("import os; print(os.getenv('LIVE_KEY'))").stdout == "None\\n"
        """,
    )
    outcome = project.pytest("-v", env={"VIDEO": "1"})
    assert outcome.stdout.index("test_offline PASSED") < outcome.stdout.index("test_video FAILED")
    assert re.search(r"stderr:\nE +\*\*\*\n", outcome.stdout), outcome
    stored = "".join(
        path.read_text("utf-8") for path in project.root.glob(".tiercel/**/*.*") if path.is_file()
    )
    assert "cli-calls.txt" in outcome.stdout
    assert "s3cret-from-file" not in outcome.text + stored


def test_snapshots(project):
    project.config(f'{PY}masks = {{ "took \\\\d+" = "took [N]" }}')
    script = (
        "import datetime, json, os, sys, uuid; here = os.path.abspath('项/a'); print(here, json.dumps(here, ensure_ascii=False));"
        r"print('took', os.getpid(), datetime.datetime.now(), uuid.uuid4(), flush=True); os.write(1, b'\xff\r.\n');"
        "print(os.environ['W'], file=sys.stderr)"
    )
    project.write(
        "test_it.py",
        f"import os\ndef test_it(cli): cli.run({script!r}, env={{'W': os.environ.get('W', 'old')}}).assert_snapshot()",
    )
    missing = project.pytest()
    assert (missing.code, "--tiercel-update-snapshots to store it" in missing.stdout) == (1, True)
    assert project.pytest("--tiercel-update-snapshots").code == 0
    path = project.root / "snapshots/test_it/test_it.txt"
    assert '[CWD]/项/a "[CWD]/项/a"\ntook [N] [TIME] [UUID]\n\\xff\\r.\n--- stderr\nold\n' in path.read_text(
        "utf-8"
    )
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert project.pytest().code == 0
    changed = project.pytest(env={"W": "new"})
    assert (changed.code, "-old" in changed.stdout, "+new" in changed.stdout) == (1, True, True)
    path.write_bytes(path.read_bytes().replace(b"\nold", b"\nold "))
    assert "only in the spaces that end lines" in project.pytest().stdout


def test_a_program_gets_its_arguments_as_text_through_a_wrapper(project, program):
    program("tool", "import json, sys; print(json.dumps(sys.argv[1:]))", python=True)
    project.config('cli.tool.run = "./tool"')
    words = ["a&echo b", 'say "hi" & exit 3', "", "^!OS!", "<a>|b", "C:\\a b\\", "项"]
    words += [] if WINE else ["%OS%"]  # Wine's cmd expands a batch file's arguments a second time
    passes(project, f"def test_it(cli): assert cli.run(*{words}).json == {words}")


def test_a_snapshot_has_a_windows_path_in_one_form():
    home = r"C:\Users\Zoë\home"
    forms = [rf"{home}\a\b", json.dumps(rf"{home}\a\b"), f"{home}/a/b".replace("\\", "/").lower()]
    output = Output(Result(["tool"], Exit(0), " ".join(forms).encode(), b"", 0), {home: "[HOME]"}, {})
    assert '[HOME]/a/b "[HOME]/a/b" [HOME]/a/b' in output.printed


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r'{python} "my tools\kb.py" it\'s #1', ["{python}", r"my tools\kb.py", r"it\'s", "#1"]),
        ("echo-agent ./a*", ["echo-agent", "./a*"]),
        *((line, None) for line in ("echo a", "a & b", "a %B%", 'a "b', r'a "b\"', "a > b")),
    ],
)
def test_which_lines_need_no_cmd(line, words):
    assert without_shell(line, CMD) == (words or line)


@needs_guard
def test_the_example(project):
    import shutil

    from devtools.peers import ROOT

    shutil.copytree(ROOT / "examples/cli", project.root, dirs_exist_ok=True)
    outcome = project.tiercel("run", "--json")
    assert outcome.code == 0, outcome
    assert {"confirmation:delete", "coverage:search", "docs:add", "foreign-flag:add"} <= outcome.checks.keys()
    (resources,) = project.root.glob(".tiercel/runs/**/resources.json")
    assert json.loads(resources.read_text())["resources"][0]["state"] == "released"

    leaky = (
        (project.root / "kb.py").read_text().replace('options.pop("yes", True)', 'options.get("yes", True)')
    )
    project.write("kb.py", leaky.replace("def delete(id):", "def delete(id, yes):"))
    assert (
        "test_yes_never_reaches_the_commands_own_options"
        in project.pytest("-q", "tests/test_delete.py").stdout
    )


def test_without_a_pty_answers_are_unproven(project):
    project.config(f'{PY}[layer.a]\npytest = "."')
    project.write("test_it.py", "def test_it(cli): cli.run('input(1)', answers={'1': 'y'})")
    outcome = project.tiercel("run")
    assert (outcome.code, "Windows has no pty" in outcome.stdout) == ((3, True) if WINDOWS else (0, False))


def test_odd_names_get_snapshots_of_their_own(project):
    folder = """it's "的" folder""".replace('"', "" if WINDOWS else '"')
    project.write(f"{folder}/tiercel.toml", PY)
    tests = """
        import pytest
        @pytest.mark.parametrize("word", ["a b", "a'b", 'a"b', "项目", "a/b"])
        def test_名字(cli, journey, word):
            with journey.step(word):
                cli.run("import sys; print(sys.argv[1])", word).assert_snapshot()
        """
    project.write(f"{folder}/test_it.py", tests)
    for options in (["--tiercel-update-snapshots"], []):
        assert "5 passed" in project.pytest(*options, cwd=folder).stdout
    assert len(list((project.root / folder).glob("snapshots/test_it/*.txt"))) == 5


def test_an_update_replaces_a_snapshot_that_cannot_be_read(project):
    project.config(PY)
    project.write("test_it.py", "def test_it(cli): cli.run('print(\"new\")').assert_snapshot()")
    path = project.write("snapshots/test_it/test_it.txt", "old".encode("utf-16-le"))
    assert "Save it as UTF-8" in project.pytest().stdout
    assert project.pytest("--tiercel-update-snapshots").code == 0
    assert "\nnew\n" in path.read_text()


def test_a_snapshot_is_not_run_as_a_doctest(project):
    project.config(PY)
    project.write("test_it.py", "def test_it(cli): cli.run('print(\">>> Building\")').assert_snapshot()")
    for options in (["--tiercel-update-snapshots"], []):
        assert (outcome := project.pytest(*options)).code == 0, outcome.text


def test_a_call_with_any_exit_code_is_no_assertion(project):
    project.config(PY)
    project.write(
        "test_it.py",
        """
        import pytest
        def test_it(cli):
            assert cli.run("pass")
            with pytest.raises(TypeError, match="whatever its exit code"):
                assert cli.run("1 / 0", exit=None)
        """,
    )
    assert project.pytest().code == 0
