from pathlib import Path

SAMPLE = Path(__file__).parent / "v1/cli-snapshot/test_it.txt"
SCRIPT = r"pwd; echo 2020-01-02T03:04:05Z 127.0.0.1:45678 项目; printf '\377\r\n'; printf $WORD >&2; exit 3"


def test_a_version_1_snapshot_matches_its_output_and_no_other(project):
    project.config('[cli.sh]\nrun = ["sh", "-c"]')
    project.write("snapshots/test_it/test_it.txt", SAMPLE.read_bytes())
    project.write(
        "test_it.py",
        f"""
        import os
        def test_it(cli):
            cli.run({SCRIPT!r}, exit=3, env={{"WORD": os.environ["WORD"]}}).assert_snapshot()
        """,
    )
    assert project.pytest(env={"WORD": "stored"}).code == 0
    other = project.pytest(env={"WORD": "other"})
    assert (other.code, "-stored" in other.stdout, "+other" in other.stdout) == (1, True, True)
