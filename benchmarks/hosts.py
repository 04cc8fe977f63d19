"""Remote steps and tests spread over hosts, with real sshd on test hosts in network namespaces. Needs root.

A step's cost is the time that a run of 41 remote layers in a chain takes beyond a run of one, divided by 40;
each layer runs `true`. The 200 tests each wait for 0.25 s, and run on one test host and on four.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from devtools.hosts import network
from devtools.timing import row, show, side_by_side, speed_row

TIERCEL = Path(sys.executable).with_name("tiercel")
WAITING = (
    "import time, pytest\n@pytest.mark.parametrize('n', range(200))\ndef test_waits(n): time.sleep(0.25)\n"
)

if __name__ == "__main__":
    with network("abcd") as net, tempfile.TemporaryDirectory() as folder:
        steps = "".join(
            f"[layer.step{n}]\nrun = 'true'\nhost = 'a'\nneeds = {[f'step{n - 1}'] if n else []}\n"
            for n in range(41)
        )
        tests = "[layer.one]\npytest = '.'\nhost = 'a'\n"
        tests += "[layer.four]\npytest = '.'\nhosts = ['a', 'b', 'c', 'd']\n"
        Path(folder, "tiercel.toml").write_text(net.tables() + steps + tests)
        Path(folder, "test_a.py").write_text(WAITING)

        def command(*argv):
            return lambda: subprocess.run([*net.driver, *argv], cwd=folder, check=True, capture_output=True)

        plain = command("ssh", "-F", net.ssh_config, "a", "true")
        runs = {
            "one": command(TIERCEL, "run", "step0"),
            "many": command(TIERCEL, "run", "step40"),
            "ssh": plain,
        }
        times = side_by_side(runs, rounds=5)
        step = (times["many"] - times["one"]) / 40
        row(
            "A remote layer, once connected",
            show(step),
            f"a new ssh {show(times['ssh'])}",
            "",
            "under 30 ms",
            step < 0.03,
        )
        runs = {name: command(TIERCEL, "run", name) for name in ("one", "four")}
        times = side_by_side(runs, rounds=1, warm_up=False)
        speed_row("200 waiting tests on 4 hosts", times["four"], "1 host", times["one"], 3)
