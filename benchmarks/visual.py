"""Comparing two 1920x1080 screenshots: files in, count out.

The screenshots are Chromium's, of a table of 40 rows: retaken, with one cell changed, and with the
whole table moved. Each contender stays running and times itself, so no start-up is counted: npm's
pixelmatch with pngjs, and PyPI's with Pillow. odiff's server always writes an image, so odiff has the
better of two times: its server's, and that of its native program with no image. All leave anti-aliased
pixels out, and use a colour distance of 0.1. Medians of turns taken one after the other.

`tiercel visual diff` is timed as a whole command, beside odiff's program, and both write the difference.
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from PIL import Image

from devtools.peers import npm_packages, python_env
from devtools.timing import growth_row, side_by_side, speed_row
from tiercel.ui import launch
from tiercel.visual.difference import compare_files

ROUNDS = 15
NODE = """
const { PNG } = require("pngjs"), { readFileSync } = require("fs"), { ODiffServer } = require("odiff-bin");
(async () => {
  const pixelmatch = (await import("pixelmatch")).default, odiff = new ODiffServer();
  const tools = {
    server: async (a, b) =>
      (await odiff.compare(a, b, `${b}.diff.png`, { threshold: 0.1, antialiasing: true })).diffCount ?? 0,
    npm(...paths) {
      const [a, b] = paths.map((path) => PNG.sync.read(readFileSync(path)));
      return pixelmatch(a.data, b.data, null, a.width, a.height, { threshold: 0.1 });
    },
  };
  for await (const line of require("readline").createInterface({ input: process.stdin })) {
    const [tool, a, b] = line.split("\\t"), start = performance.now(), count = await tools[tool](a, b);
    console.log((performance.now() - start) / 1000, count);
  }
  odiff.stop();
})();
"""
PYTHON = """
import sys, time
from PIL import Image
from pixelmatch.contrib.PIL import pixelmatch
for line in sys.stdin:
    _, a, b = line.rstrip().split("\\t")
    start = time.perf_counter()
    count = pixelmatch(Image.open(a), Image.open(b), threshold=0.1)
    print(time.perf_counter() - start, count, flush=True)
"""


def take_screenshots(folder: Path) -> None:
    words = ["order", "paid", "north", "pending", "invoice", "refund", "south", "account", "shipped", "total"]
    pick = random.Random(1)
    cells = (f"<td>{pick.choice(words)} {pick.randrange(10_000)}" for _ in range(40 * 8))
    rows = "".join("<tr>" * (index % 8 == 0) + cell for index, cell in enumerate(cells))
    style = "body{font:15px sans-serif}h1{background:#246;color:#fff}"
    style += "table{width:100%}tr:nth-child(odd){background:#eef}"
    with launch(viewport=[1920, 1080]) as ui:
        ui.set_content(f"<style>{style}</style><h1>Orders</h1><table>{rows}</table>")
        ui.screenshot(folder / "expected.png")
        ui.screenshot(folder / "unchanged.png")
        ui.js("document.querySelectorAll('td')[99].style.color = 'red'")
        ui.screenshot(folder / "small.png")
        ui.js("document.querySelector('table').style.margin = '37px 9px'")
        ui.screenshot(folder / "large.png")


def time_the_command(folder: Path, odiff: Path) -> None:
    for name in ("expected", "small"):
        shot, tall = Image.open(folder / f"{name}.png"), Image.new("RGB", (1920, 10_800))
        for number in range(10):
            tall.paste(shot, (0, number * 1080))
        tall.save(folder / f"tall-{name}.png")

    def differ(code: int, *argv: object) -> None:
        if subprocess.run(list(map(str, argv)), cwd=folder, capture_output=True).returncode != code:
            sys.exit(f"{argv[0]} did not find the change")

    ours = (
        Path(sys.executable).with_name("tiercel"),
        "visual",
        "diff",
        "--color-distance=0.1",
        "-o",
        "d.png",
    )
    contenders = {
        "usual": partial(differ, 1, *ours, "expected.png", "small.png"),
        "tenfold": partial(differ, 1, *ours, "tall-expected.png", "tall-small.png"),
        "odiff": partial(differ, 22, odiff, "expected.png", "small.png", "d.png", "--aa"),
    }
    seconds = side_by_side(contenders, 3)
    speed_row("`tiercel visual diff`, a small change, 1920x1080", seconds["usual"], "odiff", seconds["odiff"])
    growth_row("`tiercel visual diff`, 1920x1080", seconds["usual"], seconds["tenfold"])


def main() -> None:
    modules = npm_packages("pixel-peers", "pixelmatch@7.2.0", "pngjs@7.0.0", "odiff-bin@4.5.0")
    odiff = next(modules.glob("@odiff/*/odiff"))
    python = python_env("pixelmatch", "pixelmatch==0.4.0", "pillow") / "python"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        take_screenshots(folder)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        node = stack.enter_context(subprocess.Popen(["node", "-e", NODE], cwd=modules.parent, **pipes))
        pypi = stack.enter_context(subprocess.Popen([python, "-c", PYTHON], **pipes))

        def turn(tool: str, case: str) -> tuple[float, int]:
            paths = folder / "expected.png", folder / f"{case}.png"
            if tool == "ours":
                start = time.perf_counter()
                pixels = compare_files(*paths, 0.1).pixels
                return time.perf_counter() - start, pixels
            if tool == "odiff":
                start = time.perf_counter()
                done = subprocess.run([odiff, *paths, "--aa", "--parsable-stdout"], capture_output=True)
                return time.perf_counter() - start, int(done.stdout.split(b";")[0])
            peer = pypi if tool == "pypi" else node
            print(tool, *paths, sep="\t", file=peer.stdin)
            seconds, pixels = peer.stdout.readline().split()
            return float(seconds), int(pixels)

        names = {"odiff": "odiff", "npm": "npm pixelmatch", "pypi": "PyPI pixelmatch"}
        for case, title, targets in (
            ("unchanged", "an unchanged screenshot", {"odiff": 10}),
            ("small", "a small change", {"pypi": 30, "npm": 1, "odiff": 1}),
            ("large", "a large change", {"odiff": 1 / 2.5, "npm": None}),
        ):
            turns: dict[str, list[tuple[float, int]]] = {tool: [] for tool in ("ours", "server", *targets)}
            for number in range(ROUNDS):
                for tool in turns.keys() - ({"pypi"} if number >= 3 else set()):
                    turns[tool].append(turn(tool, case))
            if "npm" in turns and turns["npm"][0][1] != turns["ours"][0][1]:
                sys.exit(f"{title}: the counts differ: {turns['ours'][0][1]} and {turns['npm'][0][1]}")
            median = {tool: statistics.median(one for one, _ in taken) for tool, taken in turns.items()}
            median["odiff"] = min(median["odiff"], median["server"])
            for tool, target in targets.items():
                speed_row(f"Compare {title}, 1920x1080", median["ours"], names[tool], median[tool], target)
        time_the_command(folder, odiff)


if __name__ == "__main__":
    main()
