"""A full run, with a browser, that is killed, short of disk, or not alone. Each prints its counts."""

import json
import os
import random
import re
import signal
import sqlite3
import subprocess
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress

import pytest

from tests.conftest import BIN
from tiercel import eventually

CONFIG = """
    [layer.unit]
    run = '''echo 1..2; echo ok 1 - first
        if grep -q unit-bug page.html; then printf "not "; fi; echo ok 2 - second'''
    results = "tap"
    inputs = ["page.html"]

    [layer.build]
    needs = ["unit"]
    run = "mkdir -p dist && cp page.html dist/index.html"
    inputs = ["page.html"]
    outputs = ["dist/**"]

    [service.site]
    run = "{python} -m http.server {port} --bind 127.0.0.1 --directory dist"

    [layer.e2e]
    needs = ["build"]
    pytest = "e2e -p no:cacheprovider"
    services = ["site"]
    inputs = ["page.html"]
"""
TESTS = """
    import os, pathlib, subprocess
    from tiercel import expect

    def test_leaves_a_daemon():
        subprocess.Popen(["sleep", "600"], start_new_session=True)

    def test_page(ui, services):
        ui.goto(services["site"].url)
        expect(ui.find("p")).to_be_visible()
        assert "e2e-bug" not in (text := ui.js("document.querySelector('p').textContent"))
        pathlib.Path(os.environ["OUTSIDE"], text).touch()
"""
BUGS = ("", "", "e2e-bug", "unit-bug")
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def site(project):
    project.config(CONFIG)
    project.write("e2e/test_page.py", TESTS)
    project.env["PYTHONDONTWRITEBYTECODE"] = "1"
    return project


def release(site, number, bug=""):
    """A new page, and the file that exists once its last test has really passed."""
    site.write("page.html", f"<p>{number}{bug}</p>")
    return site.outside / f"{number}{bug}"


def assert_nothing_is_left(site):
    def gone():
        assert site.processes() == []
        assert list(site.temp.iterdir()) == []

    eventually(gone, timeout=30)


def assert_the_store_is_sound(store):
    for path in (*store.glob("receipts/*/*.json"), *store.glob("runs/*/report.json")):
        assert json.loads(path.read_text())["format"] in (1, 2), path
    if (store / "history.db").exists():
        with closing(sqlite3.connect(store / "history.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    if (store / ".gitignore").exists():
        assert (store / ".gitignore").read_text() == "*\n"


def test_killed_at_100_random_moments(site):
    chance, counts = random.Random(1), Counter()
    release(site, "first")
    start = time.monotonic()
    assert site.tiercel("run").code == 0
    whole_run = time.monotonic() - start
    for number in range(1000):
        bug = chance.choice(BUGS[:3])
        proof = release(site, number, bug)
        kill = chance.choice([os.kill, os.killpg])
        how = chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
        with site.start(BIN / "tiercel", "run", start_new_session=True, **QUIET) as runner:
            with suppress(subprocess.TimeoutExpired):
                runner.wait(chance.uniform(0, whole_run))
            if hit := runner.poll() is None:
                kill(runner.pid, how)
            runner.communicate(timeout=60)
        assert_nothing_is_left(site)
        assert_the_store_is_sound(site.root / ".tiercel")
        verified = site.tiercel("verify").code
        assert proof.exists() or 0 not in (runner.returncode, verified), number
        counts.update({how.name: hit, "kills": hit, f"then verify exits {verified}": hit})
        if number % 10 == 0:
            assert site.tiercel("run").code == (1 if bug else 0)
        if counts["kills"] == 100:
            break
    assert counts["kills"] == 100
    for line in (site.root / ".tiercel/failures.jsonl").read_text().splitlines():
        assert json.loads(line)["group"]
    print(dict(counts))


@contextmanager
def small_disk(folder):
    folder.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "none", folder], check=True)
    try:
        yield folder / "filler"
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(filler, leaving=0):
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
    with suppress(OSError):
        os.truncate(filler, filler.stat().st_size - leaving)


@pytest.mark.parametrize("disk", ["store", "temp"])
def test_on_a_disk_that_fills(site, disk):
    """The store has a little more room each time. The temporary folder fills at a random moment."""
    chance, counts = random.Random(3), Counter()
    with small_disk(site.root / ".tiercel" if disk == "store" else site.temp) as filler:
        for number in range(24):
            bug = BUGS[number % 4]
            proof = release(site, number, bug)
            if disk == "store":
                fill(filler, leaving=4096 * (number + number**2 // 12))
            with site.start(BIN / "tiercel", "run", "--json", **QUIET) as runner:
                if disk == "temp":
                    with suppress(subprocess.TimeoutExpired):
                        runner.wait(chance.uniform(0.1, 1))
                    fill(filler)
                errors = runner.communicate(timeout=120)[1]
            filler.unlink(missing_ok=True)
            assert runner.returncode in (0, 1, 3), errors
            assert "This is a bug in Tiercel" not in errors
            assert bug or not runner.returncode or re.search("is full|No space left", errors), errors
            assert proof.exists() or 0 not in (runner.returncode, site.tiercel("verify").code)
            assert_nothing_is_left(site)
            assert_the_store_is_sound(site.root / ".tiercel")
            counts[f"{'buggy' if bug else 'sound'} exits {runner.returncode}"] += 1
            assert site.tiercel("run").code == (1 if bug else 0)
    print(dict(counts))
    assert counts["sound exits 3"] + counts["sound exits 1"]  # the disk really was in the way


def test_two_runs_at_once(site):
    chance, counts = random.Random(2), Counter()
    for number in range(24):
        bug = BUGS[number % 4]
        proof = release(site, number, bug)
        first = site.start(BIN / "tiercel", "run", **QUIET)
        threading.Event().wait(chance.choice([0, chance.uniform(0, 1)]))  # how far apart they start
        runners = [first, site.start(BIN / "tiercel", "run", *chance.choice([[], ["--no-cache"]]), **QUIET)]
        for runner in runners:
            assert "Traceback" not in runner.communicate(timeout=120)[1]
            assert runner.returncode in ((1, 3) if bug else (0, 3)), number
            counts[f"{'buggy' if bug else 'sound'} exits {runner.returncode}"] += 1
        assert proof.exists() or site.tiercel("verify").code != 0
        assert_nothing_is_left(site)
        assert_the_store_is_sound(site.root / ".tiercel")
    assert site.tiercel("flaky").code == 0
    print(dict(counts))
