"""Pages, values and files that are far too large, deep or tangled, or are not what they should be."""

import os

import pytest

from tiercel import expect
from tiercel.core.errors import UsageError
from tiercel.ui import JsError
from tiercel.ui.backend.attached import whole_address
from tiercel.ui.js.bundles import FOLDER

TANGLE = "(() => { const all = Array.from({ length: 30 }, () => ({})); all.forEach((one) => one.all = [...all]); return all })()"
DEEP = "Array.from({ length: %d }).reduce((inner) => [inner], 1)"


def test_a_tangle_of_objects_is_refused_and_the_page_lives_on(ui):
    with pytest.raises(JsError, match="larger than the limit of 1,000,000 objects"):
        ui.js(TANGLE, timeout=20)
    assert len(ui.js("Array(200_000).fill(1)")) == 200_000


def test_a_value_that_is_too_deep_is_refused(ui):
    assert str(ui.js(DEEP % 100)) == "[" * 100 + "1" + "]" * 100
    for depth in (101, 400, 50_000):
        with pytest.raises(JsError, match="deeper than the limit of 100 levels"):
            ui.js(DEEP % depth)
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="deeper than the limit of 100 levels"):
        ui.js("(it) => it", loop)


def test_an_odd_event_breaks_neither_the_app_nor_the_connection(ui, show, site):
    site.serve("/bridge.js", (FOLDER / "bridge.js").read_text(), {"content-type": "text/javascript"})
    show("<script type=module src=/bridge.js></script>")
    for data in ("new Date(8.64e15)", DEEP % 2000, "7"):
        ui.js(f"void __tiercel.emit('odd', {data})")
    far, deep, plain = (event.data for event in ui.events)
    assert (far.year, "deeper than the limit" in deep, plain) == (9999, True, 7)


def test_a_long_selector_on_a_deep_page_with_a_shadow_root_takes_no_time(ui, show):
    show("<div><template shadowrootmode=open></template></div>" + "<div>" * 100 + "<b>x")
    expect(ui.find(f".missing{' div' * 8} b")).to_have_count(0, timeout=5)
    expect(ui.find(f"body{' div' * 8} b")).to_have_count(1, timeout=5)


@pytest.mark.parametrize("address", ["http://[x", "127.0.0.1:abc", "127.0.0.1:99999", "ftp://127.0.0.1"])
def test_a_debugging_address_that_is_none_is_refused(address):
    with pytest.raises(UsageError, match="not a debugging address"):
        whole_address(address)


@pytest.mark.parametrize(
    ("origin", "said"),
    [
        ({"origin": "localhost:8000"}, "must match"),
        ({"origin": "http://localhost", "indexedDB": [{}]}, "indexedDB"),
    ],
)
def test_a_sign_in_that_cannot_be_restored_is_refused(ui, origin, said):
    with pytest.raises(UsageError, match=said):
        ui.set_storage_state({"origins": [origin]})


def test_nan_is_refused_at_once(ui):
    with pytest.raises(UsageError, match="expires must be at least"):
        ui.add_cookies([{"name": "a", "value": "b", "expires": float("nan")}])
    with pytest.raises(ValueError, match=r"Out of range|NaN"):
        ui.mouse.wheel(0, float("nan"))


READ = """
    import sys
    from pathlib import Path
    from tiercel.core.errors import UsageError
    from tiercel.ui.healing import heals, memories, patching
    from tiercel.ui.api.storage import read_state

    heal = heals.Heal("#a", "#b", "", 1, None, "spelling")
    for path in sorted(Path("files").iterdir()):
        for read in (memories.read, read_state):
            try:
                read(path)
            except UsageError as error:
                print(error)
        print(path, patching.patch_for(Path(), str(path), [heal]).left[0][1])
"""


def test_files_past_the_limits_are_refused_in_little_memory(project):
    project.write("read.py", READ)
    project.write("files/deep", "[" * 100_000 + "]" * 100_000)
    with project.write("files/large").open("wb") as file:
        file.truncate(4 << 30)
    run = project.run("python", "read.py", memory_mb=300)
    assert run.code == 0, run
    said = run.stdout.replace(os.sep, "/")
    assert said.count("files/deep: is nested deeper than the limit of 200 levels") == 2
    assert said.count("files/large: is larger than the limit of 16 MiB") == 2
    assert "files/deep it cannot be read" in said
    assert "files/large it cannot be read: it is larger than the limit of 2 MiB" in said
