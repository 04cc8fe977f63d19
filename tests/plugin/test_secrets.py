"""Plain pytest shows no secret, and masking changes no id and no assertion."""

import re

import pytest

from tiercel.core.secrets import tagged

TOKEN, OTHER = "mq7Zr2Lk9Vw4Xb8Nc3Hd", "Jf5Tg1Ys0Pa-6u2Ee9Rr"


@pytest.mark.parametrize("flags", ["", "-s", "-s -n 1", "--capture=tee-sys", "--log-cli-level=INFO -vv -l"])
def test_nothing_that_it_prints_has_a_secret(project, flags):
    project.config("")
    project.write(".env", f"DB_PASS=sunshine99\nAPI_TOKEN={TOKEN}")
    project.write("settings.py", "SAID = open('.env').read()\nprint(SAID)")
    project.write("test_broken.py", "from settings import SAID\nraise ValueError(SAID)")
    project.write(
        "test_a.py",
        """
        import logging, sys, warnings
        from settings import SAID
        def test_a():
            print(SAID)
            sys.stderr.buffer.write(SAID.encode())
            logging.warning(SAID)
            warnings.warn(SAID)
            assert SAID * 3 + "a" == SAID * 3 + "b"
        """,
    )
    outcome = project.pytest("--continue-on-collection-errors", *flags.split())
    assert (outcome.code, "1 failed" in outcome.text, "DB_PASS=***" in outcome.text) == (1, True, True)
    assert not re.search(f"sunsh|ine99|{TOKEN[:4]}|{TOKEN[-4:]}", outcome.text), outcome


def test_assertions_see_what_was_printed(project):
    project.config("""
        [service.web]
        run = ["{python}", "-Su", "web.py", "{secret}"]
        ready.log = "using postgres"
        [layer.a]
        pytest = "-s"
        services = ["web"]
    """)
    say = "os.write(1, f'using {os.environ[\"DB_PASSWORD\"]} {sys.argv[1]}\\n'.encode())"
    project.write("web.py", f"import os, sys, time\n{say}\ntime.sleep(600)")
    project.write(
        "test_a.py",
        """
        import os, sys
        def test_log(services):
            assert services["web"].log == f"using postgres {services['web'].secret}\\n"
        def test_capfd(capfd, services):
            print(services["web"].secret, file=sys.__stdout__, flush=True)
            assert capfd.readouterr().out == services["web"].secret + os.linesep
        """,
    )
    env = {"DB_PASSWORD": "postgres"}
    assert [project.pytest("-s", env=env).code, project.tiercel("run", env=env).code] == [0, 0]


def test_ids_keep_words_and_lose_secrets_and_still_select_their_test(project):
    project.config("[layer.a]\npytest = '.'")
    project.write(
        "test_postgres.py",
        """
        import os, pytest
        @pytest.mark.parametrize("value", ["postgres", os.environ["A_TOKEN"], os.environ["B_TOKEN"]])
        def test_a(value):
            assert value != os.environ["B_TOKEN"]
        """,
    )
    env = {"DB_PASSWORD": "postgres", "A_TOKEN": TOKEN, "B_TOKEN": OTHER}
    plain, first, failed = project.tiercel("run", "--json", env=env).checks
    assert (plain, first != failed) == ("test_postgres.py::test_a[postgres]", True)
    assert list(project.tiercel("run", "--failed", "--json", env=env).checks) == [failed]
    assert "1 failed in" in project.pytest(failed, env=env).stdout
    assert plain in project.pytest("--collect-only", "-q", env=env).stdout
    project.config(
        f"[layer.a]\npytest = '.'\n[[quarantine]]\ntest = '{failed}'\nreason = 'r'\nuntil = 2999-01-01"
    )
    assert project.tiercel("run", env=env).code == 0
    stored = b"".join(path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    assert not re.search(f"{TOKEN[:8]}|{OTHER[:8]}".encode(), stored)


def test_junit_xml_has_no_secret_and_keeps_its_ids(project):
    project.config("")
    project.write(
        "test_a.py",
        """
        import os, pytest
        TOKEN = os.environ["A_TOKEN"]
        def test_postgres(record_property, record_testsuite_property, record_xml_attribute):
            record_property("token", {"sent": TOKEN})
            record_property("rows", 3)
            record_testsuite_property("token", TOKEN)
            record_xml_attribute("token", TOKEN)
        def test_xfail(): pytest.xfail(TOKEN)
        """,
    )
    outcome = project.pytest(
        "--junitxml=out/j.xml", "-ojunit_family=xunit1", env={"A_TOKEN": TOKEN, "DB_PASSWORD": "postgres"}
    )
    report = (project.root / "out/j.xml").read_text()
    assert (outcome.code, TOKEN[:8] in report, report.count("***")) == (0, False, 4), report
    assert 'name="test_postgres"' in report
    assert 'name="rows" value="3"' in report


PARAMETRIZED = """
    import os, pytest
    VALUES = [os.environ["A_TOKEN"], "postgres", "password", "sk-test-1234567890abcdefghij", b"\\xff", "项"]
    @pytest.mark.parametrize("value", [*VALUES, f"x-{VALUES[0]}", pytest.param(1, id=os.environ["B_TOKEN"])])
    def test_it(value, request):
        print(f"ran {request.node.callspec.indices['value']}")
        assert 0
"""
SECRETS = {"A_TOKEN": TOKEN, "B_TOKEN": OTHER, "DB_PASSWORD": "postgres"}


def ran(project, *arguments):
    return re.findall(r"ran (\d)", project.pytest("-s", "--tb=no", *arguments, env=SECRETS).stdout)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["-k", TOKEN[:6]], "06"),
        (["-k", f"not {TOKEN}"], "123457"),
        (["-k", tagged(TOKEN).lstrip("*")], ""),
        ([f"test_a.py::test_it[{TOKEN}]", f"test_a.py::test_it[{OTHER}]"], "07"),
        ([f"--deselect=test_a.py::test_it[{TOKEN}]"], "1234567"),
    ],
    ids=["keyword", "not", "tag", "node-ids", "deselect"],
)
def test_masking_an_id_changes_no_selection(project, arguments, expected):
    project.config("")
    project.write("test_a.py", PARAMETRIZED)
    assert ran(project, *arguments) == ran(project, "-p", "no:tiercel", *arguments) == list(expected)


@pytest.mark.parametrize("earlier", [(), ("-p", "no:tiercel")])
def test_last_failed_reruns_a_test_whose_id_is_masked(project, earlier):
    project.config("")
    project.write("test_a.py", PARAMETRIZED)
    assert ran(project, *earlier, "-k", f"{TOKEN} or postgres") == ran(project, "--lf") == list("016")


def test_only_ids_with_a_real_secret_are_masked(project):
    project.config("")
    project.write("test_a.py", PARAMETRIZED)
    masked, usual = (
        re.findall(r"test_it\[.*", project.pytest("--collect-only", *options, env=SECRETS).stdout)
        for options in ((), ("-p", "no:tiercel"))
    )
    assert masked == [one.replace(TOKEN, tagged(TOKEN)).replace(OTHER, tagged(OTHER)) for one in usual]
    assert len(masked) == 8
