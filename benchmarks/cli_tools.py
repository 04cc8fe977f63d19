"""`cli watch`, `stress`, `artifact check`, journeys and snapshots, at a usual size and at ten times that.

Every contender is a whole command, start-up included, and its result is checked. The peers are the shell
lines that people write for the same job; none of them has a guard, percentiles or a report.
"""

import random
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.cli import BIN, command
from devtools.timing import growth_row, side_by_side, speed_row

TIERCEL = BIN / "tiercel"
PYTEST = (BIN / "pytest", "-q", "-p", "tiercel.plugin")
ROUNDS = 2
Contenders = dict[str, Callable[[], None]]

JOURNEY = """
def test_goal(cli, journey):
    for number in range(SIZE):
        with journey.step(f"note {number}"):
            marker = journey.marker()
            cli.run(f"echo {marker} > {number}")
            journey.own("file", number, cleanup=(cli.cwd / str(number)).unlink)
            journey.recall(marker, lambda: cli.run(f"cat {number}"))
"""
SNAPSHOTS = """
import pytest

@pytest.mark.parametrize("number", range(SIZE))
def test_output(cli, number):
    cli.run(f"seq -f 'row %g of {number}, at 2024-05-06T07:08:09Z' 500").assert_snapshot()
"""


def write_sources(folder: Path, files: int) -> None:
    """Of 10 kB each, and as hard to compress as code."""
    chance = random.Random(files)
    words = [chance.randbytes(4).hex() for _ in range(2000)]
    for number in range(files):
        path = folder / f"part{number // 50}" / f"file{number}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(" ".join(chance.choices(words, k=1100)) + "\n/api/orders\n")


def watch(folder: Path, files: int) -> Contenders:
    write_sources(folder, files)
    by_hand = 'c=$(mktemp -d) && cp -a . "$c" && (cd "$c" && ls) && diff -r . "$c" && rm -r "$c"'
    return {
        "ours": command(folder, TIERCEL, "cli", "watch", "--", "ls", expect="wrote nothing"),
        "cp and diff": command(folder, "sh", "-c", by_hand, expect="part0"),
    }


def stress(folder: Path, calls: int) -> Contenders:
    ours = (TIERCEL, "stress", "-n", calls, "-c", 2, "--", "echo", "{n}")
    return {
        "ours": command(folder, *ours, expect=f"{calls} of {calls} calls, 0 failed"),
        "xargs": command(folder, "sh", "-c", f"seq {calls} | xargs -P2 -n1 echo", expect=str(calls)),
    }


def artifact(folder: Path, files: int) -> Contenders:
    write_sources(folder / "dist", files)
    with tarfile.open(folder / "app.tgz", "w:gz", compresslevel=1) as tar:
        tar.add(folder / "dist", "dist")
    table = "path = 'app.tgz'\ncontains = ['/api/orders']\nlacks = ['--test-login', '__debug']"
    (folder / "tiercel.toml").write_text(f"[artifact.app]\n{table}")
    by_hand = "zgrep -aqF /api/orders app.tgz && ! zgrep -aqF -e --test-login -e __debug app.tgz"
    return {
        "ours": command(folder, TIERCEL, "artifact", "check", expect="4 checks"),
        "zgrep": command(folder, "sh", "-c", f"{by_hand} && sha256sum app.tgz", expect="app.tgz"),
    }


def write_test(folder: Path, text: str, size: int) -> None:
    (folder / "tiercel.toml").write_text('[cli.sh]\nrun = ["sh", "-c"]\n')
    (folder / "test_it.py").write_text(text.replace("SIZE", str(size)))


def journey(folder: Path, steps: int) -> Contenders:
    write_test(folder, JOURNEY, steps)
    return {"ours": command(folder, *PYTEST, expect="1 passed")}


def snapshots(folder: Path, tests: int) -> Contenders:
    write_test(folder, SNAPSHOTS, tests)
    command(folder, *PYTEST, "--tiercel-update-snapshots", expect=f"{tests} passed")()
    return {"ours": command(folder, *PYTEST, expect=f"{tests} passed")}


def measure(case: str, prepare: Callable[[Path, int], Contenders], usual: int) -> None:
    ours = []
    for size in (usual, 10 * usual):
        with tempfile.TemporaryDirectory() as folder:
            seconds = side_by_side(prepare(Path(folder), size), ROUNDS, warm_up=size == usual)
        ours.append(seconds.pop("ours"))
        for peer, taken in seconds.items():
            speed_row(case.format(size), ours[-1], peer, taken)
    growth_row(case.format(usual), *ours)


def main() -> None:
    measure("`cli watch` in a folder of {:,} files", watch, 300)
    measure("`stress`, {:,} calls", stress, 200)
    measure("`artifact check`, a .tgz of {:,} files", artifact, 500)
    measure("A journey of {:,} steps and resources", journey, 30)
    measure("{:,} snapshots of 500 lines", snapshots, 20)


if __name__ == "__main__":
    main()
