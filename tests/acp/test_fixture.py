"""The `agent` fixture, and the fake on a layer's PATH."""

import sys

from tests.limits import WINDOWS


def test_it_runs_for_each_agent_and_checks_every_message(project):
    project.config("""
        agent.sound.run = "tiercel acp fake"
        agent.noisy.run = "tiercel acp fake --fault stdout-noise"
        agent.late.run = "tiercel acp fake --fault exit-noise"
        agent.leaky.run = "tiercel acp fake --fault orphan"
        agent.known.run = "tiercel acp fake --fault extra-key"
        agent.locked.run = "tiercel acp fake --login"
        layer.all.pytest = "."
    """)
    project.write("tiercel-baseline.txt", "acp known: ACP-SCHEMA-002")
    project.write(
        "test_it.py",
        """
        import pytest

        def test_hello(agent):
            assert agent.prompt("Hi").text.endswith("Hi")

        @pytest.mark.parametrize("agent", ["sound"], indirect=True)
        def test_asking(agent):
            agent.prompt("/tool", permissions=lambda permission: pytest.fail("not this tool"))

        class TestOwn:
            @pytest.fixture
            def agent(self):
                return 7

            def test_own(self, agent):
                assert agent == 7
        """,
    )
    checks = {id.partition("::")[2]: one for id, one in project.tiercel("run", "--json").checks.items()}
    assert {id: check["verdict"] for id, check in checks.items()} == {
        "test_hello[sound]": "passed",
        "test_hello[noisy]": "failed",
        "test_hello[late]": "failed",
        "test_hello[leaky]": "passed",
        "test_hello[leaky]::ACP-SHUTDOWN-001": "failed",
        "test_hello[known]": "passed",
        "test_hello[locked]": "unproven",
        "test_asking[sound]": "failed",
        "TestOwn::test_own": "passed",
    }
    noisy = checks["test_hello[noisy]"]
    assert "ACP-TRANSPORT-001" in noisy["message"]
    assert "<- '[debug] read" in (project.root / noisy["evidence"][0]).read_text()
    assert "time.sleep(60)" in checks["test_hello[leaky]::ACP-SHUTDOWN-001"]["message"]
    assert "not this tool" in checks["test_asking[sound]"]["message"]
    assert not project.processes()


def test_plain_pytest_names_a_survivor(project):
    project.config('agent.leaky.run = "tiercel acp fake --fault orphan"')
    project.write("test_it.py", "def test_it(agent): agent.initialize()")
    survivors = "2 processes" if WINDOWS and sys.prefix != sys.base_prefix else "1 process"  # and a launcher
    assert f"{survivors} outlived the agent" in project.pytest().stdout


def test_with_no_agent_it_says_how_to_add_one(project):
    project.write("test_it.py", "def test_it(agent): pass")
    outcome = project.pytest()
    assert outcome.code != 0
    assert "agent.mine.run" in outcome.stdout


def test_a_layer_puts_the_fake_on_path_under_any_name(project):
    project.write("hello", '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":1}}\n')
    project.write(
        "client.py",
        """
        import subprocess
        for line in ("goose acp", "claude --acp", "gemini -m pro"):
            assert b"fake" in subprocess.check_output(line, shell=True, stdin=open("hello"))
        """,
    )
    project.config("""
        [layer.client]
        run = "{python} client.py"
        path = { goose = "tiercel acp fake", claude = "tiercel acp fake", gemini = "tiercel acp fake --" }
    """)
    assert (outcome := project.tiercel("run")).code == 0, outcome


def test_a_fixture_with_a_similar_name_does_not_choose_the_agent(project):
    project.config('agent.mine.run = "tiercel acp fake"')
    project.write(
        "test_it.py",
        """
        import pytest

        @pytest.fixture
        def user_agent(request):
            return request.param

        @pytest.mark.parametrize("user_agent", ["curl"], indirect=True)
        def test_it(agent, user_agent):
            assert (agent.name, user_agent) == ("mine", "curl")
        """,
    )
    assert (outcome := project.pytest()).code == 0, outcome
