"""Lines for cmd.exe. Those that run need Windows or Wine; tests/hosts reads the quoting by its rules."""

import json
import subprocess
import sys

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from tests.limits import WINDOWS, WINE
from tiercel.process.environment import write_wrapper
from tiercel.shell.cmd_lines import prepared
from tiercel.shell.commands import CMD, to_argv
from tiercel.shell.lines import RefusedLine

needs_cmd = pytest.mark.skipif(not WINDOWS, reason="needs cmd.exe")
PYTHON = sys._base_executable
SHOW = "import json, sys; print(json.dumps(sys.argv[1:]))"
PIECES = [*"a1 \t\"\\%&|<>^()!;,='@汉é", "%OS%", "!OS!", "%1", "%f", '" & echo > ran & "', "\\\\", "{v}"]
values = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@pytest.fixture(scope="module")
def cmd(tmp_path_factory):
    """`step NAME CODE` prints its name and exits. `show` prints its arguments."""
    folder = tmp_path_factory.mktemp("cmd") / "a (b) & 汉"
    folder.mkdir()
    (folder / "step.cmd").write_text("@echo ran %1\n@exit /b %2\n")
    (folder / "relay.cmd").write_text(f'@"{PYTHON}" -SIc "print(open(0).read())"\n')
    (folder / "show.py").write_text(SHOW)
    (folder / "show.cmd").write_text(f'@"{PYTHON}" -SI show.py %*\n')

    def run(line, arguments=(), strict=True, **given):
        given |= {"python": PYTHON, "tmp": str(folder)}
        argv = to_argv(line, given, arguments, shell=CMD, strict=strict)
        options = {"capture_output": True, "text": True, "errors": "replace", "stdin": subprocess.DEVNULL}
        ended = subprocess.run(f"cmd.exe {CMD.command_line(argv)}", cwd=folder, timeout=60, **options)
        assert not [*folder.glob("ran"), *folder.glob("pipe-*")]
        return ended

    run.folder = folder
    return run


def ran(ended):
    return [line.split()[1] for line in ended.stdout.splitlines() if line.startswith("ran ")]


PLACES = {
    "{v}": ["@"],
    '"{v}"': ["@"],
    "--to={v}": ["--to=@"],
    "dir\\{v}\\x": ["dir\\@\\x"],
    '"a {v} b"': ["a @ b"],
    "{v}{v}": ["@@"],
    '"a b"{v}^&': ["a b@&"],
    '"a\\"b\\"" {v}': ['a"b"', "@"],
    "{args}": ["@", "x y"],
}
HOLDERS = ["@", "rem it's \"\n@", "step a 0 >nul && @", "step a 1 >nul || @", "if exist show.py (@)"]


@needs_cmd
@settings(max_examples=100)
@given(
    value=values,
    places=st.lists(st.sampled_from(list(PLACES)), min_size=1, max_size=3),
    program=st.sampled_from(["{python} -SI show.py", "show"]),
    holder=st.sampled_from(HOLDERS),
    strict=st.booleans(),
)
def test_a_value_reaches_a_program_as_text(cmd, value, places, program, holder, strict):
    assume(not (WINE and program == "show" and "%" in value))  # Wine expands a batch file's arguments again
    line = holder.replace("@", f"{program} {' '.join(places)} end")
    ended = cmd(line, [value, "x y"] if "{args}" in places else (), strict, v=value)
    expected = [word.replace("@", value) for place in places for word in PLACES[place]]
    assert (ended.returncode, ended.stdout) == (0, json.dumps([*expected, "end"]) + "\n"), ended


@needs_cmd
@settings(max_examples=40)
@given(value=values)
def test_a_value_reaches_a_variable_as_text(cmd, value):
    ended = cmd("set V=[{v}]\n{python} -SIc \"import os; print(ascii(os.environ['V']))\"", v=value)
    assert ended.stdout == ascii(f"[{value}]") + "\n", ended


@needs_cmd
@settings(max_examples=15)
@given(value=values)
@example(value="汉字 é 100%é")
@example(value="项目")
def test_a_wrapper_keeps_its_values_and_adds_its_arguments(cmd, value):
    write_wrapper(cmd.folder, "wrapped", "{python} -SI show.py {v}", {"python": PYTHON, "v": value})
    assert json.loads(cmd("wrapped {v}", v="x & 汉").stdout) == [value, "x & 汉"]


@needs_cmd
@pytest.mark.parametrize(
    ("line", "code", "steps"),
    [
        ("step a 3 & step late 0", 3, "a"),
        ("step a 0\r\n\r\nrem b\r\n:: c\r\nstep d 3\r\nstep late 0", 3, "ad"),
        ("step a 3 && step late 0\nstep late 0", 3, "a"),
        ("step a -5\nstep late 0", 2**32 - 5, "a"),
        ("step a 3 | step late 0", 3, "a"),
        ("step a 0 | relay | step b 4", 4, "b"),
        ("step a 0 | relay\nstep b 0", 0, "ab"),
        ("(step a 3 & step late 0) | relay", 3, "a"),
        ("(\n  step a 3\n  step late 0\n)\nstep late 0", 3, "a"),
        ("(step a 3 & step late 0) || step b 0", 0, "ab"),
        ("step a 0 || exit 1\nstep b 0", 0, "ab"),
        ("step a 3 || exit /b\nstep late 0", 3, "a"),
        ("step a 3 || echo allowed\necho fine\nstep b 0", 0, "ab"),
        ("step a 3 && step late 0 || step b 4", 4, "ab"),
        ("if exist nothing step late 0\nstep a 3", 3, "a"),
        ("if exist nothing (step late 0) else (step a 3)\nstep late 0", 3, "a"),
        ("for %n in (0 3 0) do step a %n", 3, "aa"),
        ("step a 3 & if errorlevel 8 exit 1\nstep b 0", 0, "ab"),
        ("step a -5 & if errorlevel 8 exit 1", 2**32 - 5, "a"),
        ("step a 3 & if errorlevel 8 exit 1", 0, "a"),
        ("step a 9 & if errorlevel 8 exit 1", 1, "a"),
        ("step a 3 & if errorlevel 1 exit /b\nstep late 0", 3, "a"),
        ("step a 3 & if not errorlevel 1 step late 0", 3, "a"),
        ("@{python} -SIc pass & @step a 0", 0, "a"),
        ("cd nowhere\nstep late 0", 1, ""),
        ("echo f(x)\nstep ^\n  a 0", 0, "a"),
    ],
)
def test_a_line_fails_exactly_when_a_step_fails_unhandled(cmd, line, code, steps):
    ended = cmd(line)
    assert (ended.returncode, ran(ended)) == (code, list(steps)), ended


@st.composite
def lines(draw, depth=2):
    """A line, its exit code, and the steps that run."""
    operator = draw(st.sampled_from(["", " & ", "\n", " && ", " || "])) if depth else ""
    if not operator:
        name, code = draw(st.sampled_from("abcdef")), draw(st.sampled_from([0, 0, 3, 4]))
        return f"step {name} {code}", code, [name]
    (left, code, steps), (right, later_code, later_steps) = draw(lines(depth - 1)), draw(lines(depth - 1))
    if bool(code) == (operator == " || "):
        code, steps = later_code, steps + later_steps
    return f"({left}){operator}({right})", code, steps


@needs_cmd
@settings(max_examples=60)
@given(line=lines())
def test_a_generated_line_fails_exactly_when_a_step_fails_unhandled(cmd, line):
    ended = cmd(line[0])
    assert (ended.returncode, ran(ended)) == line[1:], ended


@needs_cmd
def test_the_output_names_the_step_that_failed(cmd):
    told = cmd("step a 0\nstep {v} 3", v="b").stderr.strip()
    assert told == 'tiercel: line 2: "step {v} 3" failed with exit 3'
    assert '"step a 3 ..." failed' in cmd('step a 3 "Tr0ub4&dor" & step b 0').stderr


@needs_cmd
def test_a_batch_file_that_ends_the_shell_does_not_pass_for_the_steps_after_it(project):
    project.write("setup.cmd", "@exit 0")
    lines = {
        "early": "setup && exit 1",
        "loop": "for %n in (a b) do setup",
        "last": "echo a && setup",
        "on-purpose": "if exist setup.cmd exit 0\nexit 1",
        "plain": "echo a & if exist nothing exit 1",
    }
    project.config("".join(f"layer.{name}.run = {json.dumps(line)}\n" for name, line in lines.items()))
    layers = project.tiercel("run", "--json").layers
    assert [layers[name]["verdict"] for name in lines] == ["unproven"] * 2 + ["passed"] * 3, layers
    assert '"exit /b"' in layers["early"]["reason"]


@pytest.mark.parametrize(
    ("command", "value", "told"),
    [
        ('a "b\nc', "", 'line 1: " is never closed'),
        ("(a\nb", "", '"(" is never closed'),
        ("a &&", "", "expects a command"),
        ("a || exit /b %ERRORLEVEL%", "", 'Write "if errorlevel 1"'),
        ("a || (echo failed & exit /b)", "", 'Write "exit /b 1"'),
        ("a\nif errorlevel 1 (echo failed & exit)", "", 'line 2: this "exit" would lose'),
        ("set X=1\na %X%", "", "line 2: cmd.exe expands %X% before"),
        ("for %e in (a) do b %e", "", "the loop's %e"),
        ("a\n" * 100, "", "too long"),
        ("a {v}", "b\nc", "has a line break"),
        ("call a {v}", "%OS%", "has a %"),
        ("for %f in (a) do b {v}", "%f", "has a %"),
        ("for /f %f in ('a {v}') do b", "&", 'is in "for /f"'),
        ('a "b \\"{v}\\""', "&", "escaped quote"),
        ('set "X={v}"', '"&', 'has a "'),
        ('cmd /c "a {v}"', "&", "in code for another shell"),
        ("powershell a {v}", ";b", "in code for another shell"),
        ('bash.exe -c "a {v}"', "C:\\b", "has a \\"),
        (["cmd", "/c", "a", "{v}"], "&", "in code for another shell"),
        (["pwsh", "-Command", "a '{v}'"], "';b", "in code for another shell"),
    ],
)
def test_a_line_is_refused_where_a_guarantee_would_not_hold(command, value, told):
    with pytest.raises(RefusedLine) as refusal:
        to_argv(command, {"v": value}, shell=CMD, strict=True)
    assert told in str(refusal.value)


def test_one_command_gets_nothing_added_and_a_script_takes_any_value():
    line = "powershell -File a.ps1 --to={v}\\x >log"
    assert prepared(line, {"v": "a b"}, strict=True) == 'powershell -File a.ps1 "--to=a b\\x" >log'


def test_a_service_cannot_have_a_pipe():
    assert CMD.replaced_by('a "|" || b') == 'a "|" || b'
    with pytest.raises(RefusedLine, match="a service cannot have a pipe"):
        CMD.replaced_by("a | b")


@given(
    st.lists(st.sampled_from([*PIECES, "\n", "if ", "for ", " in (", ") do ", "==", " else "])).map("".join)
)
def test_any_text_is_prepared_or_refused_with_a_reason(line):
    try:
        assert "\n" not in prepared(line, {"v": "a b"}, ["c"], strict=True)
    except RefusedLine as error:
        assert error.detail.startswith("line ")  # noqa: PT017
