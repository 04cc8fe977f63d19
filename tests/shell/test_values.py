"""A value stays text wherever it stands. The worst that a value here can do is to create a file, `ran`."""

import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.limits import windows_lacks
from tiercel.shell.commands import to_argv
from tiercel.shell.lines import RefusedLine, prepared, replaced_by
from tiercel.shell.steps import steps
from tiercel.ui.desktop import App, with_preset

HOSTILE = "a  'b' \"c\" \\ $HOME `touch ran` $(touch ran); touch ran # * ~ {v} 汉\nE\ntouch ran\n\t."
PIECES = [
    *"'\"\\`$ \n\t;&|()#*?[]{}~!<>=-%a1汉",
    "$(touch ran)",
    "`touch ran`",
    "; touch ran;",
    "\nE\n",
    "{v}",
]
values = st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.sampled_from(["if", "A=b", "2", "E"])

# Each with what a careful author would write for the same, given the value in $V.
WORDS = [
    ("{v}", '"$V"'),
    ('"{v}"', '"$V"'),
    ("'{v}'", '"$V"'),
    ("\\{v}", '"$V"'),
    ('"\\{v}"', '"\\\\$V"'),
    ("'\\{v}'", '"\\\\$V"'),
    ('"it\'s {v}"', '"it\'s $V"'),
    ("'\"{v}'", '"\\"$V"'),
    ("\\'{v}", '\\\'"$V"'),
    ("a#{v}", 'a#"$V"'),
    ("~{v}", '~"$V"'),
    ("none*{v}", 'none*"$V"'),
    ('"$W{v}"', '"${W}$V"'),
    ("${U:-{v}}", '${U:-"$V"}'),
    ('"${U:-{v}}"', '"${U:-$V}"'),
    ('"${U:-"{v}"}"', '"${U:-$V}"'),
    ("\"${U:-'{v}'}\"", "\"${U:-'$V'}\""),
    ('"${W#{v}}"', '"${W#"$V"}"'),
    ("$((1 + 2)){v}", '3"$V"'),
]
COMMANDS = [
    "printf '<%s>' @",
    "X=@\nprintf '<%s>' \"$X\"",
    "export X=@\nprintenv X",
    "for x in @; do printf '<%s>' \"$x\"; done",
    "case a1 in @) echo same;; *) echo other;; esac",
    "case @ in (a*) echo a;; esac",
    "echo @>out\ncat out",
    "# don't {v} \"\nprintf '<%s>' @ # `{v}",
    "cat <<E\nit's \"\nE\nprintf '<%s>' @",
]
DOCUMENTS = [
    ("cat <<E\n{v}\n'{v}' \"{v}\" \\{v} $W{v}\nE", "cat <<E\n$V\n'$V' \"$V\" \\\\$V ${W}$V\nE"),
    ("cat <<'E'\n{v}\n$W `a` \\{v}\\\nE", "cat <<E\n$V\n\\$W \\`a\\` \\\\$V\\\\\nE"),
    ('cat <<-"E F" | cat\n\t{v}\n\tE F', "cat <<-E | cat\n\t$V\n\tE"),
    ("cat <<E\n$(printf %s {v}) ${U:-{v}}\nE", 'cat <<E\n$(printf %s "$V") ${U:-$V}\nE'),
]


def in_single_quotes(text):
    return "'" + text.replace("'", "'\\''") + "'"


def escaped(characters):
    return lambda text: re.sub(f"[{re.escape(characters)}]", r"\\\g<0>", text)


HOLDERS = [
    lambda line: f"{{\n{line}\n}} | cat",
    lambda line: f"if true; then\n{line}\nfi",
    lambda line: f"f() {{\n{line}\n}}\nf",
    lambda line: f"printf '[%s]' \"$(\n{line}\n)\"",
    lambda line: "Y=`\n" + escaped("\\`")(line) + "\n`\nprintf '[%s]' \"$Y\"",
    lambda line: f"eval {in_single_quotes(line)}",
    lambda line: f"env sh -c {in_single_quotes(line)}",
    lambda line: 'sh -c "' + escaped('\\`"$')(line) + '"',
    lambda line: f"sh <<'CODE{line.count('CODE')}'\n{line}\nCODE{line.count('CODE')}",
]


@st.composite
def lines(draw):
    def command():
        words, form = (
            draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=2)),
            draw(st.sampled_from(COMMANDS)),
        )
        return [form.replace("@", "".join(side)) for side in zip(*words, strict=True)]

    commands = [draw(st.sampled_from(DOCUMENTS)) if draw(st.booleans()) else command(), command()]
    pair = ["\n".join(side) for side in zip(*commands, strict=True)]
    for holder in draw(st.lists(st.sampled_from(HOLDERS), max_size=2)):
        pair = list(map(holder, pair))
    return pair


@settings(max_examples=120)
@given(pair=lines(), value=values, strict=st.booleans())
def test_a_generated_line_does_what_the_shell_does_with_the_value_in_a_variable(sh, pair, value, strict):
    assume(sh.can_parse(pair[0]))
    ours = sh.run(prepared(pair[0], {"v": value}, strict=strict), W="a1")
    careful = sh.run(pair[1], V=value, W="a1")
    assert (ours.returncode, ours.stdout, ours.stderr) == (0, careful.stdout, "")
    assert not (sh.folder / "ran").exists()


@pytest.mark.parametrize("value", ["A=b", "if", "", "touch ran", "!"])
def test_a_value_in_the_place_of_a_program_is_a_programs_name(sh, value):
    assert sh.run(prepared("{v} touch ran", {"v": value})).returncode in (126, 127)
    assert not (sh.folder / "ran").exists()


@pytest.mark.parametrize(
    "line",
    [
        "trap 'printf %s {v}' EXIT",
        'P=printf; trap "$P %s {v}" EXIT',
        "eval printf %s {v}",
        "sh -ec 'printf %s \"{v}\"'",
        'P=printf; sh -o nounset -c "$P %s {v}"',
        "echo x | xargs env -i /bin/sh -c 'printf %s {v}'",
        "SHELL=sh; \"$SHELL\" -c 'printf %s {v}'",
        "sh -s <<E\nprintf %s {v}\nE",
        "cat <<-'E' | sh\n\tprintf %s {v}\n\tE",
        'ssh() { shift 3; sh -c "$*"; }; ssh -p 22 host printf %s {v}',
    ],
)
def test_a_value_stays_text_in_code_for_another_shell(sh, line):
    assert sh.run(prepared(line, {"v": HOSTILE}, strict=True)).stdout == HOSTILE
    assert not (sh.folder / "ran").exists()


def test_a_line_in_a_list_of_arguments_is_filled_as_a_line(sh):
    *start, line = to_argv(["bash", "-lc", "printf '<%s>' {v} {args}"], {"v": HOSTILE}, ["a b", "c"])
    assert (start, sh.run(line).stdout) == (["bash", "-lc"], f"<{HOSTILE}><a b><c>")
    assert to_argv(["sh", "-c", "{v}", "{v}"], {"v": "a b"}) == ["sh", "-c", "a b", "a b"]


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("printf '<%s>'", "<a b><><c>"),
        ("printf '<%s>' # not {args}, it's a comment\n\n", "<a b><><c>"),
        ("true; printf '<%s>' <<E;\ntext\nE\n", "<a b><><c>"),
        ("printf '<%s>' {args} end", "<a b><><c><end>"),
        ("printf '<%s>' \"{args}\"", "<a b  c>"),
        ("X={args}; printf '<%s>' \"$X\"", "<a b  c>"),
    ],
)
def test_arguments_go_to_their_place_or_to_the_last_command(sh, line, printed):
    assert sh.run(prepared(line, {}, ["a b", "", "c"], strict=True)).stdout == printed


def test_no_arguments_make_no_word(sh):
    assert sh.run(prepared("set -u; set -- {args} {args}#; echo $# $1; {args}", {})).stdout == "1 #\n"


def test_numbers_work_in_arithmetic(sh):
    assert sh.run(prepared("echo $(( {port} + 1 -{n} ))", {"port": "80", "n": "-2"})).stdout == "83\n"


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("true\necho $(( {v} + 1 ))", "line 2: {v} is in arithmetic"),
        ("[[ {v} -eq 1 ]]", "{v} is in arithmetic"),
        ("let x={v}", "{v} is in arithmetic"),
        ("a[{v}]=1", "{v} is in arithmetic"),
        ("echo ${x:{v}}", "{v} is in arithmetic"),
        ("echo $'{v}'", "{v} is in $'...'"),
        ("cat <<'{v}'\nx", "needs a fixed delimiter"),
        ("echo touch {v} | sh", "piped to a shell"),
        ("zsh -c 'for x (a b) echo {v}'", "code for another shell"),
        ("echo 'a {v}", "' is never closed"),
        ("if a; then\n  b {v}\n", 'line 2: the line ends too early. Add "fi"'),
        ("a\n&& b", 'line 2: "&&" is unexpected'),
        pytest.param("echo " + "$(" * 5000, "nested more than 40 deep", id="deep"),
        ("echo " + "$((" * 30 + "a) " * 60, "is unexpected"),  # read twice at each level, but not 2**30 times
        pytest.param("true\n" * 30_000, "limit of 128 KiB", id="long"),
    ],
)
def test_a_line_is_refused_where_a_value_could_become_code(line, told):
    with pytest.raises(RefusedLine, match=re.escape(told)):
        prepared(line, {"v": HOSTILE})


def test_arguments_are_refused_where_no_command_takes_them():
    with pytest.raises(RefusedLine, match=r"Write \{args\} where they belong"):
        prepared("for x in a; do echo $x; done", {}, ["-k"])


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*PIECES, "if ", "case ", "for ", " in ", "<<E", "[[ ", "${", "$(("])).map(
        "".join
    )
)
def test_any_text_is_prepared_or_refused_with_a_reason(line):
    try:
        assert isinstance(prepared(line, {"v": "a b"}, strict=True), str)
    except RefusedLine as error:
        assert re.match(r"line \d+: ", error.detail)  # noqa: PT017


@pytest.mark.parametrize(
    "line", ["sh -c 'echo $$; :'", "cd . && sh -c 'echo $$'", "# it's one\nA=echo sh -c '$A $$' # only\n"]
)
def test_the_last_program_takes_the_shells_pid(sh, line):
    first, second = sh.run("echo $$\n" + prepared(replaced_by(line), {}, strict=True)).stdout.split()
    assert first == second


@windows_lacks("comments at the end of a line")
def test_the_switch_for_electron_does_not_land_in_a_comment():
    app = with_preset(App(run="electron . # it's the app", preset="electron"), {})
    assert steps(app.run)[0].words[:3] == ("electron", ".", "--remote-debugging-port={port}")
