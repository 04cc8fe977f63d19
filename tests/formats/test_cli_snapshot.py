from pathlib import Path

from tests.limits import windows_lacks

SAMPLE = Path(__file__).parent / "v1/cli-snapshot/test_it.txt"
TOKEN = "mq7Zr2Lk9Vw4Xb8Nc3Hd6Jf5Tg1Ys0Pa"
SCRIPT = r"pwd; echo 2020-01-02T03:04:05Z 127.0.0.1:45678 项目; printf '\377\r\n'; printf $WORD >&2; exit 3"


@windows_lacks("the paths and line ends of this sample, which sh wrote")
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


def said(project, text, **env):
    project.config('[cli.sh]\nrun = ["sh", "-c"]')
    project.write("test_it.py", f"def test_it(cli): cli.run('cat', stdin={text!r}).assert_snapshot()")
    return project.pytest(env={"PYTHONDONTWRITEBYTECODE": "1", **env}).code


def test_a_bare_mask_in_version_1_stands_for_a_secret(project):
    stored = "# Tiercel snapshot, format 1\n$ sh cat\nexit 0\n--- stdout\nkey *** on ***\n--- end\n"
    project.write("snapshots/test_it/test_it.txt", stored)
    assert said(project, f"key {TOKEN} on postgres\n", A_TOKEN=TOKEN, DB_PASSWORD="postgres") == 0
    assert said(project, "key None on postgres\n", A_TOKEN=TOKEN, DB_PASSWORD="postgres") == 1


def test_in_version_2_only_a_tagged_mask_does(project):
    project.write(
        "snapshots/test_it/test_it.txt", (SAMPLE.parents[2] / "v2/cli-snapshot/test_it.txt").read_bytes()
    )
    assert said(project, f"key {TOKEN}, hidden ***\n") == 0
    assert said(project, f"key {TOKEN}, hidden {TOKEN}\n", A_TOKEN=TOKEN) == 1
