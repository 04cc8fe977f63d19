"""The runner's other commands and fixtures, each at a usual size and at ten times that.

Times are medians of whole commands. The layers are a chain and run `true`, in a git repository of 1,000
files; turbo gets the same chain. Services are Python's http.server. Results have one failure in 50.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.runner import command, repository, turbo_binary
from devtools import peers
from devtools.timing import growth_row, row, show, side_by_side, speed_row

TIERCEL = Path(sys.executable).with_name("tiercel")
PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "no:hypothesispytest")
SERVICE = "run = '{python} -m http.server {port} --bind 127.0.0.1'\n"


def project(base, files):
    folder = Path(tempfile.mkdtemp(dir=base))
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def tiercel(folder, *words, code=0):
    return command(folder, TIERCEL, *words, code=code)


def grows(case, make, usual, rounds=3):
    """`make` gives the job for a size."""
    growth_row(case, *side_by_side({size: make(size) for size in (usual, 10 * usual)}, rounds).values())


def chains(base):
    for size in (10, 100):
        folder = repository(base / f"chain{size}", 1000)
        needs = {f"t{n}": [f"t{n - 1}"] if n else [] for n in range(size)}
        tasks = {name: {"dependsOn": needs[name], "inputs": ["a/**"]} for name in needs}
        package = json.loads((folder / "package.json").read_text()) | {
            "scripts": dict.fromkeys(needs, "true")
        }
        layers = (
            f"[layer.{name}]\nrun = 'true'\ninputs = ['a/**']\nneeds = {needs[name]}\n" for name in needs
        )
        (folder / "tiercel.toml").write_text("".join(layers))
        (folder / "turbo.json").write_text(json.dumps({"tasks": tasks}))
        (folder / "package.json").write_text(json.dumps(package))
        turbo = (turbo_binary(), "run", f"t{size - 1}")
        fresh = {
            "ours": tiercel(folder, "run", "--no-cache"),
            "turbo": command(folder, *turbo, "--force=true"),
        }
        ours, peer = side_by_side(fresh, rounds=1).values()
        speed_row(f"A chain of {size} layers", ours, "turbo", peer, 2)
        ours, peer = side_by_side(
            {"ours": tiercel(folder, "run"), "turbo": command(folder, *turbo)}, 5
        ).values()
        speed_row(f"A chain of {size} layers, cached", ours, "turbo", peer)
    grows("`verify`, 10 layers", lambda size: tiercel(base / f"chain{size}", "verify"), 10)


def results(base):
    def importing(size):
        failure = "<failure message='no'/>"
        cases = (f"<testcase name='t{n}'>{'' if n % 50 else failure}</testcase>" for n in range(size))
        folder = project(base, {"ci.xml": f"<testsuite>{''.join(cases)}</testsuite>"})
        job = tiercel(folder, "history", "import", "ci.xml")
        return lambda: (shutil.rmtree(folder / ".tiercel", ignore_errors=True), job())

    def suite(size, body="assert n % 50", more=""):
        tests = (
            f"import pytest\n@pytest.mark.parametrize('n', range({size}))\ndef test_a(n, services): {body}"
        )
        return project(base, {"tiercel.toml": f"[layer.e2e]\npytest = '.'\n{more}", "test_a.py": tests})

    def merging(size):
        folder = suite(size, "pass")
        for shard in (1, 2):
            report = tiercel(folder, "run", f"--shard={shard}/2", "--json")().stdout
            (folder / f".tiercel/{shard}.json").write_bytes(report)
        return tiercel(folder, "merge", ".tiercel/1.json", ".tiercel/2.json")

    def retrying(size):
        tiercel(folder := suite(size), "run", code=1)()
        return tiercel(folder, "run", "--failed", code=1)

    asks = "assert services['web'].http.get('/').text.startswith('<!DOCTYPE')"
    web = f"services = ['web']\n[service.web]\n{SERVICE}"
    grows("`history import`, 2,000 JUnit cases", importing, 2000)
    grows("`merge`, 2 shards of 300 tests in all", merging, 300)
    grows("`run --failed`, 100 tests", retrying, 100, rounds=1)
    grows("`audit`, 20 tests", lambda size: tiercel(suite(size, asks, web), "audit"), 20, rounds=1)
    grows("The `services` fixture, 50 tests", lambda size: command(suite(size, asks, web), *PYTEST), 50, 1)
    for size in (200, 2000):
        layer, plain = suite(size, "pass"), suite(size, "pass")
        (plain / "tiercel.toml").unlink()
        (plain / "conftest.py").write_text(
            "import pytest\n@pytest.fixture(scope='session')\ndef services(): pass"
        )
        runs = {"ours": tiercel(layer, "run"), "plain": command(plain, *PYTEST[:3], "-p", "no:tiercel")}
        ours, peer = side_by_side(runs, rounds=3).values()
        speed_row(f"A `pytest` layer of {size:,} empty tests", ours, "pytest alone", peer)


def dependent_tests(size, base):
    tests = "import pytest\nfrom tiercel import eventually\ndef test_0(shared): shared[0] = True\n" + "".join(
        f"@pytest.mark.depends('test_{n - 1}')\n"
        f"def test_{n}(shared): shared[{n}] = eventually(lambda: shared[{n - 1}])\n"
        for n in range(1, size)
    )
    return command(project(base, {"tiercel.toml": "", "test_a.py": tests}), *PYTEST)


def services(base):
    def kept(size, *steps):
        folder = project(base, {"tiercel.toml": "".join(f"[service.s{n}]\n{SERVICE}" for n in range(size))})
        return lambda: [tiercel(folder, step)() for step in steps]

    grows("`up`, `status` and `down`, 1 service", lambda size: kept(size, "up", "status", "down"), 1)
    peers.debian_packages("xvfb", "x11-apps")
    shots = {}
    for size in ("640x480", "2020x1520"):
        table = f"[service.app]\nrun = 'echo up; exec xlogo'\nready.log = 'up'\ndisplay = '{size}'"
        shots[size] = tiercel(project(base, {"tiercel.toml": table}), "screenshot", "app", "a.png")
    growth_row("`screenshot`, 640x480, with its half second of stillness", *side_by_side(shots, 1).values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        base = Path(name)
        chains(base)
        results(base)
        grows(
            "`depends`, `shared` and `eventually`, 100 tests",
            lambda size: dependent_tests(size, base),
            100,
            1,
        )
        services(base)
        row("`schema`", show(*side_by_side({"": tiercel(base, "schema")}, 5).values()), "", "")
