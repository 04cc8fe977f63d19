"""Jobs that have no peer, each at a usual size and at ten times that."""

import io
import subprocess
import sys
import time
from contextlib import redirect_stderr, suppress
from pathlib import Path

from benchmarks.ui_work.operations import ROW, median
from devtools.timing import growth_row, row, show
from tiercel import expect
from tiercel.core.errors import Unproven
from tiercel.ui import launch
from tiercel.ui.healing import heals

TIERCEL = Path(sys.executable).with_name("tiercel")
TESTS = """
import pytest
from tiercel import expect

@pytest.mark.parametrize("number", range({}))
def test_one(ui, number):
    ui.set_content(f"<button onclick='this.remove()'>Item {{number}}</button>")
    ui.role("button", f"Item {{number}}").click()
    expect(ui.role("button")).to_have_count(0)
"""


def timed(folder: Path, said: str, *command: object) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done
    assert said in done.stdout + done.stderr, done
    return time.perf_counter() - start


def fixture(folder: Path, tests: int) -> float:
    (folder / "test_many.py").write_text(TESTS.format(tests))
    return timed(folder, f"{tests} passed", sys.executable, "-m", "pytest", "-q", "test_many.py")


def heal_command(folder: Path, selectors: int) -> float:
    (folder := folder / f"heal{selectors}").mkdir()  # apart from the heals of the other cases
    (folder / "tiercel.toml").touch()
    tests = (f'def test_{at}(ui):\n    ui.find("#save{at}").click()\n' for at in range(selectors))
    (folder / "test_old.py").write_text("".join(tests))
    found = [
        heals.Heal(f"#save{at}", f"#save-{at}", "test_old.py", 2 * at + 2, None, "spelling")
        for at in range(selectors)
    ]
    heals.update(folder, {"test": found})
    return timed(folder, f"{selectors} selectors changed", TIERCEL, "heal", "--apply")


def on_a_table(rows: int) -> dict[str, float]:
    with suppress(Unproven), launch(timeout="60s") as ui:  # the heal leaves it unproven
        ui.set_content("".join(map(ROW.format, range(rows))) + "<button>Publish</button>")

        def within_rows(number: int) -> None:
            expect(ui.find(".row").filter(has=ui.role("textbox", f"Amount {number}."))).to_have_count(1)

        def heal(_: int) -> None:
            with redirect_stderr(io.StringIO()):
                assert ui.find("#gone", "publish button").text_content(timeout=0) == "Publish"

        medians = {"A role within each row": median(within_rows, 5), "A heal by description": median(heal, 1)}
    return medians


def main(folder: Path) -> None:
    growth_row("The ui fixture, 10 tests", fixture(folder, 10), fixture(folder, 100))
    usual, tenfold = on_a_table(200), on_a_table(2000)
    for case in usual:
        growth_row(f"{case}, 200 rows", usual[case], tenfold[case])
    growth_row("`tiercel heal --apply`, 100 selectors", heal_command(folder, 100), heal_command(folder, 1000))
    row("`tiercel bridge`", show(timed(folder, "createBridge", TIERCEL, "bridge")), "", "")
