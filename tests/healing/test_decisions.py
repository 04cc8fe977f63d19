"""The parts that need no browser: spelling, the scorer, the memory's file and the patch."""

import ast
import json
import os
import random
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from devtools.peers import ROOT
from tests.limits import wine_lacks
from tiercel.core.errors import UsageError
from tiercel.ui.healing import memories, spelling
from tiercel.ui.healing.elements import Element
from tiercel.ui.healing.heals import Heal
from tiercel.ui.healing.memories import Key
from tiercel.ui.healing.patching import patch_for
from tiercel.ui.healing.scoring import Floors, Memory, chosen, ranked, remember


@pytest.mark.parametrize(
    ("selector", "ids", "new"),
    [
        ("#saveBtn", ["SAVE_BTN", "cancel"], "#SAVE_BTN"),
        ("#form [id='saveBtn']", ["form", "save-btn"], "#form [id='save-btn']"),
        ("#row-1-12", ["row-11-2"], None),
        ("#row1", ["row-2"], None),
        ("#save", ["save-as"], None),
        ("#saveBtn", ["save-btn", "save-btn"], None),
        ("#saveBtn.on", ["saveBtn", "save-btn"], None),
        ("a[href='#topBar']", ["top-bar"], None),
        ("p:not(#topBar)", ["top-bar"], None),
    ],
)
def test_respelling(selector, ids, new):
    assert spelling.respelt(selector, ids) == new


def button(text, place=1, **fields):
    return Element(
        "button", text=text, xpath=f"/form[1]/button[{place}]", box=(90 * place, 0, 80, 20), **fields
    )


def healed(old, others, page):
    return chosen(ranked(remember(old, others), page), page, Floors())


@pytest.mark.parametrize(
    ("old", "new", "heals"),
    [
        ("Save", "Save changes", True),
        ("Log in", "Log out", False),
        ("Delete", "Delete all", False),
        ("Save", "Don't save", False),
        ("Step 1", "Step 2", False),
    ],
)
def test_a_caption_may_grow_but_not_turn(old, new, heals):
    assert (healed(button(old, near="Title"), [], [button(new, near="Title")]) == 0) is heals


def test_twins_heal_by_place_only_while_all_are_there():
    twins = [button("Delete", place) for place in (1, 2, 3)]
    assert healed(twins[1], twins[::2], twins) == 1
    assert healed(twins[1], twins[::2], twins[:2]) is None


def test_the_targets_hold_on_each_app_when_tuned_on_the_other(shared_data):
    command = [
        sys.executable,
        ROOT / "benchmarks/healing.py",
        shared_data / "healing/cases.jsonl.gz",
        "--json",
    ]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert len(found["cross_validated"]) == 2
    for rates in (found, *found["cross_validated"].values()):
        assert rates["right"] >= 0.80
        assert rates["wrong"] <= 0.01
        assert rates["healed_when_removed"] <= 0.03


def memory_file(path, *selectors):
    kept = {Key(one, "保存", "/"): Memory(button(one), (button("Cancel"),)) for one in selectors}
    memories.write(path, kept)
    return kept


def test_two_branches_memories_merge(project):
    project.add_unix_programs()
    memory_file(project.root / "base", "#b", "#d")
    memory_file(project.root / "ours", "#a", "#b", "#d")
    memory_file(project.root / "theirs", "#b", "#d", "#e")
    assert project.run("git", "merge-file", "ours", "base", "theirs").code == 0
    assert memories.read(project.root / "ours") == memory_file(project.root / "both", "#a", "#b", "#d", "#e")


def test_a_memory_as_an_editor_saves_it_and_a_broken_one(tmp_path):
    kept = memory_file(path := tmp_path / "test_a.json", "#a")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert memories.read(path) == kept
    for text, told in (("<<<<<<< HEAD", "not valid JSON.*line 1"), ('{"format": 2}', "format 2"), ("[]", "")):
        path.write_text(text)
        with pytest.raises(UsageError, match=f"test_a.json: .*{told}.*Fix or delete it"):
            memories.read(path)


def patched(folder, source, *heals):
    (folder / "test_a.py").write_bytes(source)
    return patch_for(
        folder, "test_a.py", [Heal("#a", new, "test_a.py", line, None, "memory") for new, line in heals]
    )


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ('\ufeff# x\r\nui.find("保存").find("#a")\r\n'.encode(), 2),
        ("# coding: latin-1\nui.find('é').find('#a')".encode("latin-1"), 2),
        (b'(ui\n  .find(\n    "#a",\n    "save")\n  .click())\n', 2),
        (b'SAVE = "#a"\nui.find(SAVE)\n', 2),
        (b'\n\n\nui.find(selector="#a")\n', 1),
    ],
)
def test_a_patch_changes_the_selector_and_not_one_byte_more(tmp_path, source, line):
    patch = patched(tmp_path, source, ("#b", line))
    assert (patch.after, patch.left) == (source.replace(b"#a", b"#b"), ())
    assert patched(tmp_path, patch.after, ("#b", line)).done == ()


def test_a_constant_is_patched_though_another_test_has_the_new_selector(tmp_path):
    source = b'SAVE = "#a"\nfind(SAVE)\nfind("#b")\n'
    patch = patched(tmp_path, source, ("#b", 2))
    assert patch.after == source.replace(b"#a", b"#b")
    assert patched(tmp_path, patch.after, ("#b", 2)).done == ()


@pytest.mark.parametrize("number", ["NaN", "Infinity", "1e999"])
def test_a_box_that_is_no_number_is_refused(tmp_path, number):
    path = tmp_path / "memory.json"
    memories.write(path, {Key("#a", "a", "/"): Memory(Element("a", box=(1.0, 2.0, 3.0, 4.0)))})
    path.write_text(path.read_text().replace("4.0", number))
    with pytest.raises(UsageError, match=r"memory\.json: .*box\[3\] must be at"):
        memories.read(path)


def test_a_damaged_memory_is_refused_or_can_be_scored(tmp_path):
    sample = (ROOT / "tests/formats/v1/ui/__locators__/test_app.json").read_text()
    pieces, dice, path = re.findall(r'"[^"]*"|[\d.]+|\S', sample), random.Random(1), tmp_path / "memory.json"
    page = [Element("button", text="Publish", box=(0, 0, -1, -1)), Element("a")]
    scored = 0
    for _ in range(int(os.environ.get("UI_FUZZ", 300))):
        damaged = pieces[:]
        damaged[dice.randrange(len(pieces))] = dice.choice(
            [*pieces, "-1", "1e300", r'"\ud800"', '""', "[]", "null"]
        )
        path.write_text("".join(damaged))
        with suppress(UsageError):
            for memory in (read := memories.read(path)).values():
                scored += all(0 <= one.score <= 1 for one in ranked(memory, page)) or pytest.fail(str(memory))
            memories.write(path, read)
            assert memories.read(path) == read
    assert scored


def test_a_selector_stays_text_and_other_uses_are_named(tmp_path):
    new = "text='\"); boom(\\\"'"
    patch = patched(tmp_path, b'find("#a")\nhidden("#a")\n', (new, 1))
    assert eval(patch.after.splitlines()[0], {"find": str}) == new
    assert "line 2 also has #a" in patch.notes[0]


@pytest.mark.parametrize(
    ("source", "heals", "why"),
    [
        (b'find(f"#a{n}")', [("#b", 1)], "not a string literal"),
        (b'A = "#a"\nB = "#a"\nfind(A)', [("#b", 3)], "several places"),
        (b'find("#a")', [("#b", 1), ("#c", 1)], "different selectors"),
        (b"find(", [("#b", 1)], "cannot be read"),
    ],
)
def test_what_is_in_doubt_is_left_to_the_user(tmp_path, source, heals, why):
    patch = patched(tmp_path, source, *heals)
    assert patch.after == source
    assert why in patch.left[0][1]


@wine_lacks("symbolic links")
def test_a_file_outside_the_project_is_not_patched(tmp_path):
    (root := tmp_path / "project").mkdir()
    (root / "test_a.py").symlink_to(tmp_path / "elsewhere.py")
    assert "outside the project" in patched(root, b'find("#a")', ("#b", 1)).left[0][1]


def test_a_patch_of_any_source_changes_only_selectors(tmp_path):
    lines = [
        'find("#a")',
        "find('#a', '文')",
        'é = "#a"',
        'x = "文😀"; find(r"#a")',
        'find(\n"#a")',
        'find("#" "a")',
    ]
    lines += [
        'find(f"{x}#a")',
        'find("""#a""")',
        "\f",
        "# #a",
        "",
        'find(selector="#a")',
        'find(b"#a")',
        "find(x)",
    ]
    dice, changed = random.Random(1), 0
    for _ in range(int(os.environ.get("UI_FUZZ", 300))):
        source = dice.choice(["", "\ufeff"]) + dice.choice(["\n", "\r\n", "\r"]).join(
            dice.choices(lines, k=4)
        )
        patch = patched(tmp_path, source.encode(), ("#b", dice.randint(0, 6)))
        assert ast.dump(ast.parse(patch.after)).replace("#b", "#a") == ast.dump(ast.parse(patch.before)), (
            source
        )
        assert bool(patch.done) == (patch.after != patch.before) != bool(patch.left), source
        changed += bool(patch.done)
    assert changed
