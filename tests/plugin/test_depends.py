import pytest

CHAIN = """
    import os, pytest

    @pytest.fixture(scope="module")
    def database():
        return []

    @pytest.mark.depends("test_read")
    def test_delete(shared, database):
        assert database == [shared["id"]]
        assert not os.environ.get("BREAK_DELETE")

    def test_create(shared, database):
        assert not os.environ.get("BREAK_CREATE")
        shared["id"] = 7
        database.append(7)

    @pytest.mark.depends("test_create")
    def test_read(shared):
        assert shared["id"] == 7

    @pytest.mark.parametrize("number", range(6))
    def test_other(number):
        pass
"""


def outcomes(outcome):
    words = [line.split() for line in outcome.stdout.splitlines()]
    return [line[1].rpartition("::")[2] for line in words if line[:1] == ["PASSED"]]


@pytest.fixture
def chain(project):
    project.config("[layer.e2e]\npytest = '.'")
    project.write("test_chain.py", CHAIN)
    return project


@pytest.mark.parametrize(
    "selection", [["-k", "delete"], ["test_chain.py::test_delete"], ["-n2", "-k", "delete"]]
)
def test_prerequisites_come_back_in_and_run_first(chain, selection):
    outcome = chain.pytest("-rp", *selection)
    assert (outcome.code, outcomes(outcome)) == (0, ["test_create", "test_read", "test_delete"])


def test_it_needs_no_config(chain):
    (chain.root / "tiercel.toml").unlink()
    assert outcomes(chain.pytest("-rp", "-k", "read")) == ["test_create", "test_read"]


def test_a_broken_dependant_is_red_under_xdist_and_then_under_last_failed(chain):
    for arguments, summary in ((["-n2"], "1 failed, 8 passed"), (["--lf"], "1 failed, 2 passed")):
        outcome = chain.pytest(*arguments, env={"BREAK_DELETE": "1"})
        assert outcome.code == 1
        assert summary in outcome.stdout


def test_last_failed_remembers_the_tests_that_a_failure_kept_from_running(chain):
    assert "1 failed, 6 passed, 2 skipped" in chain.pytest(env={"BREAK_CREATE": "1"}).stdout
    assert "FAILED test_chain.py::test_delete" in chain.pytest("--lf", env={"BREAK_DELETE": "1"}).stdout


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_failed_prerequisite_skips_its_dependants_with_the_reason(chain, workers):
    checks = chain.tiercel("run", "e2e", "--json", "--", "-n", workers, env={"BREAK_CREATE": "1"}).checks
    read, delete = checks["test_chain.py::test_read"], checks["test_chain.py::test_delete"]
    assert len(checks) == 9
    assert (read["verdict"], read["message"]) == ("skipped", "depends on test_create, which failed")
    assert (delete["verdict"], delete["blocked_by"]) == ("skipped", "test_chain.py::test_create")


def test_names_reach_classes_parameters_and_other_files(project):
    project.config("")
    project.write(
        "setup/test_accounts.py",
        """
        import pytest
        class TestUsers:
            @pytest.mark.parametrize("name", ["a", "b"])
            def test_add(self, name): pass
            @pytest.mark.depends("test_add")
            def test_list(self): pass
            def test_unrelated(self): pass
        """,
    )
    project.write(
        "shop/test_orders.py",
        """
        import os, pytest
        @pytest.mark.depends("../setup/test_accounts.py::TestUsers::test_list")
        def test_order(): assert not os.environ.get("BREAK")
        """,
    )
    needed = ["test_add[a]", "test_add[b]", "test_list"]
    assert outcomes(project.pytest("-rp", "shop/test_orders.py", env={"BREAK": "1"})) == needed
    assert outcomes(project.pytest("-rp", "--lf")) == [*needed, "test_order"]


def test_a_prerequisite_that_never_ran_is_an_error(chain):
    chain.write(
        "conftest.py",
        """
        def pytest_runtest_protocol(item):
            return True if item.name == "test_create" else None
        """,
    )
    outcome = chain.pytest()
    assert outcome.code == 1
    assert "test_chain.py::test_create, which has not run in this process" in outcome.stdout


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("test_craete", 'depends on "test_craete", which is not a test. Did you mean "test_create"?'),
        ("test_delete", "is in a cycle: test_delete depends on test_read depends on test_delete"),
    ],
)
def test_a_misspelt_name_or_a_cycle_is_refused(chain, name, message):
    chain.write("test_chain.py", CHAIN.replace('depends("test_create")', f'depends("{name}")'))
    outcome = chain.pytest()
    assert outcome.code == 4
    assert message in outcome.text


@pytest.mark.parametrize("mode", ["load", "worksteal", "loadfile", "loadgroup"])
def test_a_chain_across_files_stays_on_one_worker_without_a_config(project, mode):
    project.write("test_a.py", "def test_first(shared): shared['id'] = 7\ndef test_other(): pass")
    project.write(
        "test_b.py",
        """
        import pytest
        @pytest.mark.parametrize("again", range(4))
        @pytest.mark.depends("test_a.py::test_first")
        def test_second(shared, again): assert shared["id"] == 7
        """,
    )
    outcome = project.pytest("-n2", f"--dist={mode}")
    assert (outcome.code, "6 passed" in outcome.stdout) == (0, True), outcome


def test_a_layers_xdist_group_stays_on_one_worker(project):
    project.config("[layer.e2e]\npytest = '.'\nworkers = 2")
    project.write(
        "test_a.py",
        """
        import pytest
        SEEN = []
        @pytest.mark.xdist_group("g")
        @pytest.mark.parametrize("number", range(4))
        def test_a(number):
            assert len(SEEN) == number
            SEEN.append(number)
        """,
    )
    outcome = project.tiercel("run", "--json")
    assert (outcome.code, sorted(outcome.checks)) == (0, [f"test_a.py::test_a[{n}]" for n in range(4)])
