"""Shell lines through the real commands, in a project whose folder has a space in its name."""

import pytest

from tests.limits import WINDOWS, windows_lacks

THEN = " &" if WINDOWS else ";"


def test_an_apostrophe_in_a_comment_leaves_the_neighbouring_folder_alone(project):
    neighbour = project.root.with_name("my")
    neighbour.mkdir()
    project.config('''
        [layer.build]
        run = """
        # don't use old builds
        touch {root}/by-line
        sh -c 'touch {root}/by-nested-line'
        """
        [layer.list]
        run = ["sh", "-c", "touch {root}/by-list"]
    ''')
    before = neighbour.stat().st_mtime_ns
    assert project.tiercel("run").code == 0
    assert len(list(project.root.glob("by-*"))) == 3
    assert neighbour.stat().st_mtime_ns == before


@pytest.mark.parametrize(
    "line",
    [
        "sh test.sh | tee ../outside/log",
        f"sh test.sh{THEN} echo finished",
        "sh test.sh && echo built\\necho linted",
    ],
)
def test_a_failed_step_fails_its_layer_and_is_named(project, line):
    project.config(f'[layer.unit]\nrun = "{line}"')
    project.write("test.sh", "exit 2")
    layer = project.tiercel("run", "--json").layers["unit"]
    assert (layer["verdict"], layer["reason"]) == ("failed", "exit 2")
    assert '"sh test.sh" failed with exit 2' in layer["output"]
    project.write("test.sh", "yes | head -1")
    assert project.tiercel("run").code == 0


def test_a_missing_program_in_a_pipe_is_unproven(project):
    project.config('[layer.unit]\nrun = "no-such-program | wc -l"')
    layer = project.tiercel("run", "--json").layers["unit"]
    assert (layer["verdict"], layer["reason"]) == ("unproven", "command not found")


@pytest.mark.parametrize(
    ("table", "told"),
    [('[layer.b]\nrun = "set X=1\\necho %X%"', "[layer.b] run, line 2: cmd.exe expands %X%")]
    if WINDOWS
    else [
        ('[layer.b]\nrun = "true\\necho $(( {root} ))"', "[layer.b] run, line 2: {root} is in arithmetic"),
        ('[layer.b]\nrun = "true"\ntools = ["echo \'a"]', "[layer.b] tools[0], line 1: ' is never closed"),
        (
            '[layer.b]\nrun = "true"\npath.x = "echo {root} | sh"',
            "[layer.b] path.x, line 1: {root} is in text",
        ),
        ('[service.b]\nrun = "cat <<{port}"', "[service.b] run, line 1: a here-document needs a fixed"),
    ],
)
def test_a_line_is_refused_before_any_layer_runs(project, table, told):
    project.config(f'[layer.a]\nrun = "touch ran"\n{table}')
    outcome = project.tiercel("run")
    assert (outcome.code, (project.root / "ran").exists()) == (4, False)
    assert told in outcome.stderr


def test_arguments_do_not_land_in_a_comment(project):
    project.config(f'[layer.unit]\nrun = "touch first {"& rem" if WINDOWS else "#"} and the rest"')
    assert project.tiercel("run", "unit", "--", "a b").code == 0
    assert (project.root / "a b").exists()


def test_a_program_on_the_path_gets_its_arguments_and_its_values(project):
    project.config(
        """
        [layer.unit]
        run = 'mark "a b" && list c'
        path.mark = "cd {root}/out && touch COMMENT"
        path.list = ["touch", "{root}/out/it's"]
    """.replace("COMMENT", "\\nrem quick" if WINDOWS else "# it's quick")
    )
    (project.root / "out").mkdir()
    assert project.tiercel("run").code == 0
    assert {path.name for path in (project.root / "out").iterdir()} == {"a b", "it's"}
    assert (project.root / "c").exists()


def test_a_service_does_not_start_after_a_failed_step(project):
    project.config(f"""
        [service.web]
        run = 'sh -c "exit 2"{THEN} {{python}} -m http.server -b 127.0.0.1 {{port}}'
        [layer.e2e]
        run = "true"
        services = ["web"]
    """)
    outcome = project.tiercel("run")
    assert outcome.code == 3
    assert "failed with exit 2" in outcome.text


def test_stress_counts_a_failure_in_a_pipe_under_its_own_cause(project):
    project.config('[stress.search]\nrun = "sh search.sh {input} | cat"\ninputs = "queries"')
    project.write("search.sh", 'test "$1" = "tea; touch ran" || { echo "no results" >&2; exit 2; }')
    project.write("queries", "tea; touch ran\ncoffee\n")
    outcome = project.tiercel("stress", "search")
    assert (outcome.code, (project.root / "ran").exists()) == (1, False)
    assert "exit 2: no results" in outcome.text


@windows_lacks("arithmetic in its shell's words")
def test_stress_refuses_an_input_that_is_no_number_before_its_first_call(project):
    project.config('[stress.sum]\nrun = "touch called; echo $(( {input} + 1 ))"\ninputs = "numbers"')
    project.write("numbers", "1\nx[$(touch ran)]\n")
    outcome = project.tiercel("stress", "sum")
    assert (outcome.code, (project.root / "called").exists()) == (4, False)
    assert 'numbers: has "x[$(touch ran)]", but in run, line 1: {input} is in arithmetic' in outcome.stderr
    project.write("numbers", "1\n-2\n")
    assert project.tiercel("stress", "sum").code == 0
