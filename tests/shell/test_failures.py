"""A line fails exactly when a step fails unhandled. `step NAME CODE` prints its name and exits."""

import re
from itertools import count

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.limits import WINDOWS
from tiercel.shell.lines import prepared


@pytest.fixture(scope="module")
def run(sh):
    programs = sh.folder / "bin"
    programs.mkdir()
    for name, text in {
        "bin/step": '#!/bin/sh\necho "ran $1" >&2\nexit "${2:-0}"\n',
        "library.sh": "loaded() { step a 3; step late; }\n",
        "steps.sh": "step a 3\nstep late\n",
        "careful.sh": "set -e\nstep a 3\nstep late\n",
    }.items():
        (sh.folder / name).write_text(text, newline="\n")
    sh.run("chmod +x bin/step")

    def run(line, strict=True):
        return sh.run(prepared(line, {}, strict=True) if strict else line, PATH=f"{programs}:/usr/bin:/bin")

    return run


UNHANDLED = [
    "step a 3; step late",
    "step a 3 && step late\nstep late",
    "true && step a 3 && step late; step late",
    "false || step a 3; step late",
    "step a 3 | cat; step late",
    "true | step a 3 | cat",
    "step a 3 2>&1 | tee log >&2 || exit $?",
    "step a 3 |\n  cat # it's long\nstep late",
    "cat <<E | step a 3 | cat\ntext\nE\nstep late",
    "exec 9>log 8>&9; step a 3 | cat",
    "IFS=13; step a 3 | cat",
    "{ step a 3; step late; }; step late",
    "{ step a 3; step late; } >log",
    "(step a 3; step late); step late",
    "{ step a 3; step late; } | cat",
    "{ step a 3; step late; } || exit $?",
    "(step a 3; step late) || exit $?",
    "for x in 3 0; do step a $x; done || exit $?",
    "for x in 3 0; do for y in 1; do step a $x; done; step late; done; code=$?; exit $code",
    "for x in 3 0; do step a $x; done",
    "for x in 1 2; do step a 3 && break; done; step late",
    "echo 3 | while read x; do step a $x; step late; done",
    "if true; then step a 3; step late; fi",
    "case x in x) step a 3; step late;; esac",
    "f() { step a 3; step late; }; f; step late",
    "f() ( step a 3; step late ); f || exit $?",
    "X=$(step a 3); step late",
    "X=$(step a 3) Y=$(true); step late",
    "X=$(step a 3; step late)",
    "export X=$(step a 3); step late",
    'export X="${X:-$(step a 3)}"',
    "f() { local x=$(step a 3); }; f",
    "step late $(step a 3)",
    "step late `step a 3 | cat`",
    'step late "$(echo "$(step a 3)")"',
    "echo $(( $(step a 3; echo 1) + 1 ))",
    'test -z "$(step a 3)"',
    "for x in $(step a 3); do :; done",
    "cat <<E\n$(step a 3)\nE",
    "X=$(step a 3 <<E\ntext\nE\nstep late\n)",
    "X=$(cat <<E | step a 3\ntext\nE\n)",
    "X=$(while read x; do step a $x; done <<E\n3\n0\nE\n)",
    "step a 3 & step b & wait; step late",
    "step a 3 & a=$!; step b & wait $a $!",
    "step a 3 | cat & wait",
    "(step a 3 & wait)",
    "sleep 20 & server=$!; step a 3 & tests=$!; kill $server; wait $tests; step late",
    "f() { step a $1; step b; }; if f 0; then f 3; fi; step late",
    "step a 3 &>log; step late",
    "step a 3 |& cat",
    'step a 3; echo "exit $?"',
    "step a 3; code=$?; step cleanup; exit $code",
    "step a 3 | cat; code=$?; exit $code",
    "step a 3 && exit 0; step late",
    "if ! step a 3 | tee log; then exit 3; fi",
    "all() { step a 3; step late; }; if ! all; then echo failed; exit 3; fi",
    "if (step a 3; step late); then :; else exit 3; fi",
    "{ step a 3; step late; } && echo ok || exit 3",
    'step a 3 & while [ -n "$(ps -o pid= -p $!)" ]; do :; done',
    "all() { step a 3; step late; }; trap 'echo all done' EXIT; all",
    "trap 'step cleanup' EXIT; step a 3; step late",
    "cleanup() { step b 1; step c; }; trap cleanup EXIT; step a 3",
    "cleanup() { step b; exit $?; }; trap cleanup EXIT; step a 3; step late",
    "cleanup() {\nstep b\nexit 0\n}\ntrap -- cleanup INT 0\nstep a 3\nstep late",
    "cleanup() { step b; exit; }; trap cleanup EXIT; step a 3",
    "trap 'step b; exit 0' EXIT; step a 3 | cat",
    'x=b; trap "step $x; exit 0" EXIT; step a 3 || exit',
    "trap 'exit 0' EXIT; set -e; . ./careful.sh",
    "X=$(trap 'exit 0' EXIT; step a 3; step late); step late",
    "trap 'exit 3' EXIT; step a",
    "set -eu\nstep a 3 | cat\nstep late",
    "set +e; step b 1; set -e; step a 3 && true; step late",
    "step b; exec step a 3",
    ". ./steps.sh\nstep late",
    ". ./careful.sh; step late",
    ". ./library.sh\nloaded\nstep late",
    ". ./library.sh\nstep a 3 && true\nstep late",
]


@pytest.mark.parametrize("line", UNHANDLED)
def test_a_step_that_fails_unhandled_ends_the_line_with_its_code(run, line):
    ended = run(line)
    assert (ended.returncode, "ran late" in ended.stderr) == (3, False), ended.stderr


SOUND = [
    "step a 1 || true; step b",
    "step a 1 && step b || step c",
    "if step a 1; then step b; elif step c 1; then step d; else step e; fi",
    "while step a 1; do :; done; until step b; do :; done",
    "! step a 1; step b",
    "! grep -q x /dev/null; ! grep -qs x missing; ! step a 2; ! step b 128; ! step c 255",
    "! command -v missing; ! type missing >/dev/null 2>&1",
    "has() { command -v $1; }; ! has missing",
    "if ! step a 127; then step b; fi; ! step c 127 || step d",
    "! step a 1 <<E\ntext\nE\nstep b",
    "trap 'echo $? exit 0; step a 1; exit' EXIT; step b",
    "trap 'exit 0' EXIT; (exit 4) || step a; trap - EXIT; exit 0",
    "yes | head -1; step b",
    "{ yes; } | head -1 | cat",
    "step a 1; code=$?; echo $code",
    "step a 1\nif [ $? -ne 1 ]; then exit 1; fi",
    "step a 4; case $? in 4) step b;; esac",
    "step a 4; echo $? > code; cat code",
    "step a 4 || { echo $?; step b; } 2>/dev/null",
    "step a 4 || { echo $?; step b; } || step c",
    "step a 4 || echo $? $(echo b) | cat",
    "set +e; step a 1; echo $(step b 1); step c",
    "[ -f missing ] && exit 0; step b",
    "grep -q x /dev/null && { echo found; exit 1; }; step b",
    "for x in 1 0; do step a $x && break; done; step b",
    "for x in a b; do [ $x = a ] && continue; step $x; done",
    "for x in a b; do { step $x; break; } || step c; done",
    '[ -z "$(grep x /dev/null)" ]; step b',
    "if step usage 2 2>&1 | grep -q usage; then step b; fi",
    "found() { step a 1 2>log; grep -q ran log; }; if found; then step b; fi",
    "if ! step usage 2 2>&1 | grep -q usage; then exit 1; fi",
    "sleep 0.5 >/dev/null 2>&1 & step a",
    "X=$(step a 1) || X=none; echo $X",
    "X=set; echo ${X:-$(step a 1)} ${Y:+$(step b 1)}",
    "A=1 B=$(echo $A); echo $B",
    "sleep 20 & pid=$!; step a; kill $pid; wait",
    'sleep 20 & pid=$!; kill "${pid}"; wait $pid 2>/dev/null; step a',
    "step a 1 & wait $! || true; wait; step b",
    "true & (true & wait); wait",
    "cleanup() { step a 1; step b; }; trap cleanup EXIT; step c",
    "set -- a b; { shift; X=1; } || true; echo $1 $X",
    "cd bin; X=$(pwd); echo ${X##*/}",
    "printf 'a b\\n' | { read x y; echo $y; } | cat",
    "echo $(case a in a) echo b; echo c;; esac) `echo \\`echo d\\``",
    "x=$(cat <<E\nit's\nE\n); echo \"$(cat <<'E'\n$x\nE\n)\" $x",
    "cat <<A; cat <<B\n$(echo a)\nA\n$(echo b\necho c)\nB\nstep b",
    ". ./library.sh\nstep a 1\ncode=$?\necho $code",
    "# nothing",
]


@pytest.mark.parametrize("line", SOUND)
def test_a_line_that_handles_its_failures_does_what_it_always_did(sh, run, line):
    if not sh.can_parse(line):
        pytest.skip("bash 3.2 cannot parse it")
    ours, plain = run(line), run(line, strict=False)
    said, usual = (re.sub(r" +\d+ Terminated", " PID Terminated", one.stderr) for one in (ours, plain))
    assert (ours.returncode, ours.stdout, said) == (0, plain.stdout, usual)


@pytest.mark.parametrize(
    "line",
    [
        "! step a; step late",
        "! step usage 2 2>&1 | grep -q usage; step late",
        "step usage 2 2>&1 | grep -q usage && exit 1; step late",
        "test -f missing && step late\nstep late",
        "grep -q ok /dev/null && exit 0",
    ],
)
def test_an_assertion_that_does_not_hold_fails(run, line):
    ended = run(line)
    assert (ended.returncode, "ran late" in ended.stderr) == (1, False)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("! missing", 127),
        ("! ./library.sh; step late", 126),
        ("! sh -c 'kill -9 $$'; step late", 137),
        ("! grep -rq TODO missing; step late", 2),
        ("! grep -q TODO missing || exit 1; step late", 2),
        ("! echo a | grep '[' && step late", 2),
        ("f() { ! cmp missing library.sh; step late; }; f", 2),
    ],
)
def test_a_negated_step_that_gave_no_answer_fails(run, line, code):
    ended = run(line)
    assert (ended.returncode, "ran late" in ended.stderr) == (code, False)
    assert f"failed with exit {code}" in ended.stderr


def test_a_trap_still_sees_the_exit_code(run):
    assert run("set -e; trap 'echo $?' EXIT; step a 3").stdout == "3\n"


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("step a 3; true", 'tiercel: "step a 3" failed with exit 3'),
        ("true\n\ntrue && step 'a b' 3 | cat", "tiercel: line 3: \"step 'a b' 3\" failed with exit 3"),
        ("set -e\nstep a 3\ntrue", 'tiercel: line 2: "step a 3" failed with exit 3'),
        (". ./library.sh\nstep a 3", 'tiercel: line 2: "step a 3" failed with exit 3'),
        ("step a 3 & wait", 'tiercel: "step a 3" failed with exit 3'),
        (
            "[ -f x ] && rm x; true",
            'tiercel: "[ -f x ]" failed with exit 1 (if it is a condition, write "if ...; then ...; fi")',
        ),
        ("missing | grep x", 'tiercel: "missing" failed with exit 127 (command not found)'),
        ("{ step a 3; true; } >log 2>&1", 'tiercel: "{ step a 3; true; } >log 2>&1" failed with exit 3'),
    ],
)
def test_the_output_names_the_step_that_failed(run, line, told):
    assert told in run(line).stderr.splitlines()


@pytest.mark.parametrize("job", ["sleep $(echo 20)", "true | sleep 20", "(cd . && exec sleep 20)"])
def test_a_signal_for_a_job_reaches_its_program(run, job):
    is_started = 'until [ "$(ps -o comm= -p $!)" = sleep ]; do :; done'
    assert run(f"{job} &\n{is_started}\nkill $!; wait").returncode == 0


def test_the_shells_own_errors_keep_their_line_numbers(sh):
    line = ": {v} | cat\n: <<'E'\n{v}\nE\nmissing"
    ours = sh.run(prepared(line, {"v": "a\nb\n"}, strict=True))
    assert ours.stderr.splitlines()[0] == sh.run(line).stderr.strip()


@pytest.mark.parametrize("line", ["pytest -q 'a b' >log", "A=b serve --port {port} # it's quick"])
def test_one_command_gets_nothing_added(line):
    assert prepared(line, {"port": "80"}, strict=True) == line.replace("{port}", "80")


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ('a=(x "y z"); [[ ${a[1]} =~ ^(y|q)\\ z$ && -n $a ]] && ((1 < 2)); cat <<< "${a[0]/x/w}"', 0),
        ("function f { for ((i = 0; i < 2; i++)); do echo $'it\\'s'; done; }; time { f; }", 0),
        ('step a 3 | cat; test "${PIPESTATUS[0]}" = 3', 0),
        ("case a in a) echo 1;& b) echo 2;;& *) step a 3; true;; esac", 3),
        ("[[ a == b ]]; true", 1),
    ],
)
@pytest.mark.parametrize("sh", ["bash"], indirect=True, scope="module")
def test_the_syntax_of_bash_works_where_sh_is_bash(sh, run, line, code):
    if not sh.can_parse(line):
        pytest.skip("bash 3.2 cannot parse it")
    ours = run(line)
    assert (ours.returncode, ours.stdout) == (code, run(line, strict=False).stdout)


class Generated:
    """A line, with what it should do: its exit code, and the steps that run."""

    def __init__(self, text, code, ran):
        self.text, self.code, self.ran = text, code, ran

    def __repr__(self):
        return repr(self.text)


HOLDERS = [
    "{ @; }",
    "( @ )",
    "if true; then @; fi",
    "if false; then :; else\n@\nfi",
    "for x in 1; do @; done",
    "case x in (x) @;; esac",
    "{ fN() { @; }; fN; }",
    "{ @; } >/dev/null",
    "X=$( @ )",
    "{ { @; } <<E\nit's text\nE\n}",
    'export X="$( @ )"',
    ": $( @ ) $(true)",
    "( { @; } & wait )",
]


@st.composite
def lines(draw):
    numbers = count()

    def step():
        name, code = f"s{next(numbers)}", draw(st.sampled_from([0, 0, 0, 0, 3, 4]))
        return Generated(f"step {name} {code}", code, {name})

    def command(depth):
        kind = draw(st.sampled_from(["step", "holder", "holder", "if", "read"])) if depth else "step"
        if kind == "step":
            return step()
        inner = block(depth - 1)
        if kind == "holder":
            holder = draw(st.sampled_from(HOLDERS)).replace("fN", f"f{next(numbers)}")
            return Generated(holder.replace("@", inner.text), inner.code, inner.ran)
        if kind == "read":
            return Generated(f"{{ {{ {inner.text}; }}; code=$?; }}", 0, inner.ran)
        asked = step()
        text = f"if {asked.text}; then {inner.text}; fi"
        return (
            Generated(text, 0, asked.ran)
            if asked.code
            else Generated(text, inner.code, asked.ran | inner.ran)
        )

    def pipeline(depth):
        stages = [command(depth) for _ in range(draw(st.sampled_from([1, 1, 1, 2, 3])))]
        code = next((stage.code for stage in reversed(stages) if stage.code), 0)
        return Generated(
            " | ".join(one.text for one in stages), code, set().union(*(one.ran for one in stages))
        )

    def statement(depth):
        whole = pipeline(depth)
        # `a && b || c` is an `if`, whose condition is the shell's to judge.
        for operator in draw(st.sampled_from([[], [], ["&&"], ["||"], ["||", "&&"], ["&&", "&&"]])):
            right = pipeline(depth)
            runs = (operator == "&&") == (whole.code == 0)
            code, ran = (right.code, whole.ran | right.ran) if runs else (whole.code, whole.ran)
            whole = Generated(f"{whole.text} {operator} {right.text}", code, ran)
        return whole

    def block(depth):
        whole = statement(depth)
        for separator in draw(st.lists(st.sampled_from(["; ", "\n", " # it's next\n"]), max_size=2)):
            last = statement(depth)
            code, ran = (whole.code, whole.ran) if whole.code else (last.code, whole.ran | last.ran)
            whole = Generated(whole.text + separator + last.text, code, ran)
        return whole

    return block(draw(st.sampled_from([1, 1, 2])))


@settings(max_examples=60)
@given(line=lines())
def test_a_generated_line_fails_exactly_when_a_step_fails_unhandled(sh, run, line):
    assume(sh.can_parse(line.text))
    assume(not WINDOWS or len(prepared(line.text, {}, strict=True)) < 28_000)  # a command line's limit there
    ended = run(line.text)
    ran = {told[4:] for told in ended.stderr.splitlines() if told.startswith("ran ")}
    assert (ended.returncode, ran) == (line.code, line.ran), ended.stderr
