import pytest

from tests.limits import WINDOWS
from tests.sh_lines import in_shell

CHAIN = """
    [layer.unit]
    run = "true"
    inputs = ["src/**"]
    variables = ["MODE"]
    tools = ['echo "$VERSION"']
    [layer.e2e]
    run = "true"
    needs = ["unit"]
    inputs = ["e2e/**"]
    [layer.docs]
    run = "true"
    inputs = ["*.md", "!CHANGELOG.md"]
"""
LIVE = """
    [layer.e2e]
    pytest = "e2e"
    inputs = ["e2e/**"]
    [gate.live]
    secrets = ["SERVICE_LOGIN"]
    [profile.release]
    require = ["live"]
"""
LIVE_TESTS = "import pytest\ndef test_offline(): pass\n@pytest.mark.requires('live')\ndef test_live(): pass"
OPEN = {"SERVICE_LOGIN": "opensesame"}


def ran(project, *arguments, **options):
    outcome = project.tiercel("run", "--json", *arguments, **options)
    assert outcome.code == 0, outcome
    return {name for name, layer in outcome.layers.items() if not layer["cached"]}


def test_a_layer_runs_again_exactly_when_what_it_rests_on_changes(project):
    for name in ("src/a", "e2e/a", "README.md", "CHANGELOG.md"):
        project.write(name)
    project.config(CHAIN)
    assert ran(project) == {"unit", "e2e", "docs"}
    assert ran(project) == set()
    assert ran(project, "--no-cache") == {"unit", "e2e", "docs"}
    for change, expected in [
        ("touch src/a; echo x > other; echo x > CHANGELOG.md", set()),
        ("echo x > e2e/a", {"e2e"}),
        ("echo x > src/a", {"unit", "e2e"}),
        (": > src/a", set()),
        ("chmod +x src/a", set() if WINDOWS else {"unit", "e2e"}),
        ("mv src/a src/b", {"unit", "e2e"}),
        ("mkdir guide; touch guide/a.md", {"docs"}),
        ("echo 'timeout = 5' >> tiercel.toml", {"docs"}),
    ]:
        project.run("sh", "-c", change)
        assert ran(project) == expected, change
    assert ran(project, env={"MODE": "other"}) == {"unit", "e2e"}
    assert ran(project, env={"VERSION": "2"}) == {"unit", "e2e"}


def test_a_cached_layer_keeps_its_checks(project):
    project.write("a.tap", "1..1\nok 1 - adds\n")
    project.config("[layer.unit]\nrun = 'cat a.tap'\nresults = 'tap'\ninputs = ['a.tap']")
    first, second = (project.tiercel("run", "--json") for _ in range(2))
    assert second.layers["unit"]["cached"]
    assert first.checks == second.checks != {}


def test_a_layer_without_inputs_always_runs_and_its_receipt_covers_the_tree(project):
    project.write("notes/a.txt")
    project.config("[layer.unit]\nrun = 'true'")
    assert "it has no receipt" in project.tiercel("verify").stdout
    assert ran(project) == ran(project) == {"unit"}
    assert project.tiercel("verify").code == 0
    project.write("notes/a.txt", "edit")
    project.write("new")
    outcome = project.tiercel("verify", "--json")
    assert (outcome.code, outcome.layers["unit"]["reason"]) == (
        3,
        "needs a rerun: new was added, notes/a.txt changed",
    )


def test_a_layer_that_litters_the_tree_passes_without_a_receipt(project):
    project.config("[layer.unit]\nrun = 'touch litter'")
    outcome = project.tiercel("run")
    assert outcome.code == 0
    assert "no receipt, since litter was added during the run" in outcome.stdout
    assert project.tiercel("verify").code == 3


def test_tiercels_own_reports_are_not_part_of_the_tree(project):
    project.config("[layer.unit]\nrun = 'true'")
    for _ in range(2):
        assert in_shell(project, "tiercel run --junit report.xml > run.log 2>&1").code == 0
        assert in_shell(project, "tiercel verify --json > verify.json").code == 0


def test_verify_names_the_layer_that_a_profile_still_owes(project):
    project.config("[layer.a]\nrun = 'true'\n[layer.b]\nrun = 'true'\n[profile.commit]\nlayers = ['a']")
    project.tiercel("run", "--profile", "commit")
    assert project.tiercel("verify", "--profile", "commit").code == 0
    outcome = project.tiercel("verify", "--json")
    assert (outcome.code, outcome.layers["b"]["reason"]) == (3, "needs a run: it has no receipt")


def test_a_new_artifact_runs_the_tests_that_need_it_again(project):
    project.write("src/a")
    project.config("""
        [layer.build]
        run = 'echo "$STAMP" > app'
        outputs = ["app"]
        [layer.e2e]
        run = "true"
        needs = ["build"]
        inputs = ["src"]
    """)
    assert ran(project) == {"build", "e2e"}
    assert ran(project) == {"build"}
    assert ran(project, "build", env={"STAMP": "2"}) == {"build"}
    assert "app changed" in project.tiercel("verify", "--json").layers["e2e"]["reason"]


def test_a_layers_own_tests_and_its_services_script_count_without_being_named(project):
    project.write("src/a")
    project.write("e2e/test_a.py", "def test_a(): pass")
    project.write("server.sh", "echo up; exec sleep 600")
    project.config("""
        [service.web]
        run = "sh server.sh"
        ready = { log = "up" }
        [layer.e2e]
        pytest = "e2e"
        services = ["web"]
        inputs = ["src"]
    """)
    ran(project)
    project.write("e2e/test_a.py", "def test_a(): 1/0")
    project.write("server.sh", "exit 1")
    assert "e2e/test_a.py changed, server.sh changed" in project.tiercel("verify").stdout


def test_a_pass_with_live_tests_skipped_never_satisfies_a_run_or_profile_that_has_them_on(project):
    project.write("e2e/test_a.py", LIVE_TESTS)
    project.config(LIVE)
    assert (ran(project), ran(project)) == ({"e2e"}, set())
    for outcome in (project.tiercel("verify", "--profile", "release"), project.tiercel("verify", env=OPEN)):
        assert outcome.code == 3
        assert 'it passed with gate "live" closed' in outcome.stdout

    assert ran(project, env=OPEN) == ran(project, env=OPEN) == {"e2e"}  # live, so never cached
    assert ran(project) == {"e2e"}
    assert project.tiercel("verify", "--profile", "release").code == 0


def test_a_live_test_keeps_any_layer_that_runs_pytest_out_of_the_cache(project):
    project.write("e2e/test_a.py", LIVE_TESTS)
    project.config(LIVE.replace('pytest = "e2e"', 'run = "python -m pytest"'))
    assert ran(project, env=OPEN) == ran(project, env=OPEN) == {"e2e"}


def test_a_skip_behind_a_required_gate_is_unproven(project):
    project.write("e2e/test_a.py", LIVE_TESTS)
    project.config(LIVE + "[layer.paid]\nrun = 'true'\nrequires = ['live']\ninputs = ['e2e']")
    closed = project.tiercel("run", "--json")
    assert (closed.code, closed.layers["paid"]["reason"]) == (0, 'gate "live" is closed: set SERVICE_LOGIN')
    assert project.tiercel("verify").code == 0

    owed = project.tiercel("run", "--json", "--profile", "release")
    assert (owed.code, owed.layers["paid"]["verdict"]) == (3, "unproven")
    assert owed.checks["e2e/test_a.py::test_live"]["verdict"] == "unproven"
    assert ran(project, "paid", env=OPEN) == ran(project, "paid", env=OPEN) == {"paid"}


def test_a_required_gate_that_is_closed_is_unproven_even_if_no_layer_names_it(project):
    project.config(LIVE.replace('pytest = "e2e"', 'run = "true"').replace("e2e/**", "*.toml"))
    assert project.tiercel("run", "--profile", "release").code == 3
    assert project.tiercel("verify", "--profile", "release").code == 3


@pytest.mark.parametrize("junk", [b"", b"{", b"\xff\x00junk"])
def test_damaged_receipts_and_hashes_only_cost_a_run(project, junk):
    project.config("[layer.a]\nrun = 'true'\ninputs = ['*.toml']")
    ran(project), ran(project)
    for path in (*project.root.glob(".tiercel/receipts/*/*"), project.root / ".tiercel/hashes"):
        path.write_bytes(junk)
    assert project.tiercel("verify").code == 3
    assert ran(project) == {"a"}
