import pytest

SERVICE = """
    [service.web]
    run = "python -m http.server {port} --bind 127.0.0.1"
    identity = { http = "/version", equals = "1" }
"""


def named(outcome):
    return sorted(
        name.rpartition("::")[2] for name, check in outcome.checks.items() if check["verdict"] == "failed"
    )


@pytest.mark.parametrize("listed", ["services = ['web']\nworkers = 2", ""])
def test_only_a_test_that_uses_the_service_and_still_passes_is_named(project, listed):
    project.write("version", "1")
    project.write(
        "test_a.py",
        """
        def test_status_only(services): assert services["web"].http.get("/version").status_code == 200
        def test_sound(services): assert services["web"].http.get("/version").text == "1"
        def test_unrelated(services): assert 1 + 1 == 2
        """,
    )
    project.config(f"{SERVICE}[layer.e2e]\npytest = '.'\n{listed}")
    outcome = project.tiercel("audit", "--json")
    assert (outcome.code, named(outcome), len(outcome.checks)) == (1, ["test_status_only"], 2)
    assert {path.name for path in (project.root / ".tiercel").iterdir()} == {".gitignore", "latest", "runs"}
    assert project.tiercel("audit", "--update-baseline").code == 0
    assert project.processes() == []


def test_a_program_that_only_exits_0_and_a_mute_agent(project):
    project.write(
        "test_a.py",
        """
        import contextlib
        def test_exit_only(cli): cli.run("hello")
        def test_output(cli): assert cli.run("hello").stdout == "hello\\n"
        def test_swallows(agent):
            with contextlib.suppress(Exception):
                agent.initialize()
        def test_talks(agent): assert agent.initialize()
        """,
    )
    project.config(
        "[cli.echo]\nrun = ['echo']\n[layer.e2e]\npytest = '.'\n"
        "[agent.fake]\nrun = 'tiercel acp fake'\ntimeout = '2s'"
    )
    assert named(project.tiercel("audit", "--program", "echo", "--json")) == ["test_exit_only"]
    assert named(project.tiercel("audit", "--agent", "fake", "--json")) == ["test_swallows[fake]"]


@pytest.mark.parametrize(("check", "code"), [("", 1), ("assert answer == b'1'", 0)])
def test_a_layer_in_any_language_is_judged_whole(project, check, code):
    project.write(
        "smoke.py", f"import sys, urllib.request as r\nanswer = r.urlopen(sys.argv[1]).read()\n{check}"
    )
    project.config(f"{SERVICE}[layer.smoke]\nrun = 'python smoke.py {{web.url}}/version'")
    assert project.tiercel("audit").code == code


def test_nothing_to_replace_is_unproven_and_a_wrong_name_is_refused(project):
    project.config("[layer.a]\nrun = 'true'")
    assert (project.tiercel("audit").code, project.tiercel("audit", "--service", "web").code) == (3, 4)
