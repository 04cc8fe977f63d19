"""`hub serve` and `hub check`, which have no peer, at a usual size and at ten times that.

Each extension has 20 files of 10 KiB of random text, and a hook that installs the fake agent. Serving is from
the start of the command to the last archive's last byte. The check is the whole command, with every link.
"""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2

from benchmarks.acp import TIERCEL
from devtools.timing import growth_row
from tests.hub.hubs import files_of


@contextmanager
def served(number):
    """The index's address, and when the command was started."""
    with tempfile.TemporaryDirectory() as folder:
        for name in (f"agent-{one}" for one in range(number)):
            Path(folder, name).mkdir()
            filling = {f"{one}.js": os.urandom(5120).hex() for one in range(20)}
            for file, text in (files_of(name) | filling).items():
                Path(folder, name, file).write_text(text)
        began = time.perf_counter()
        with subprocess.Popen(
            [TIERCEL, "hub", "serve", "."], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as server:
            try:
                yield server.stdout.readline().split()[-1].decode(), began
            finally:
                server.terminate()


def serve(number):
    with httpx2.Client(trust_env=False) as client, served(number) as (url, began):
        dists = [entry["dist"] for entry in client.get(url).json()["extensions"].values()]
        sizes = [len(client.get(url.replace("index.json", dist["tarball"])).content) for dist in dists]
        assert (len(sizes), sizes) == (number, [dist["unpackedSize"] for dist in dists])
        return time.perf_counter() - began


def check(number):
    with served(number) as (url, _), tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        ran = subprocess.run(
            [TIERCEL, "hub", "check", url, "--yes", "--json"], cwd=folder, stdout=subprocess.PIPE
        )
        seconds = time.perf_counter() - began
    verdicts = [one["verdict"] for one in json.loads(ran.stdout)["layers"][0]["checks"]]
    assert verdicts == ["passed"] * (1 + 9 * number)
    return seconds


if __name__ == "__main__":
    growth_row("hub serve: build and send 10 extensions", serve(10), serve(100))
    growth_row("hub check: 4 extensions, every link", check(4), check(40))
