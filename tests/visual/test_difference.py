"""The pixel comparison, against pixelmatch itself, and through `tiercel visual diff`."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from devtools.peers import npm_packages
from tests.limits import wine_lacks
from tiercel.core.errors import UsageError
from tiercel.visual import metric
from tiercel.visual.difference import Region, compare, compare_files

ORACLE = """
const pixelmatch = (await import("pixelmatch")).default;
const cases = JSON.parse((await import("fs")).readFileSync(0));
console.log(JSON.stringify(cases.map(([a, b, width, height, threshold]) =>
  pixelmatch(Uint8Array.from(a), Uint8Array.from(b), null, width, height, { threshold }))));
"""


def image(path, color="#fff", size=(200, 100), boxes=(), mode="RGB"):
    drawn = Image.new("RGB", size, color)
    for box in boxes:
        ImageDraw.Draw(drawn).rectangle(box, "#000")
    drawn.convert(mode).save(path)
    return path


def test_the_counts_are_those_of_pixelmatchs_own_fixtures(shared_data):
    folder = shared_data / "pixelmatch"
    cases = json.loads((folder / "cases.json").read_text())
    counts = [
        compare_files(folder / one["a"], folder / one["b"], one["options"].get("threshold", 0.1)).pixels
        for one in cases
    ]
    assert counts == [one["expected_7_2_0"] for one in cases] != []


@wine_lacks("a network, from which to install pixelmatch")
def test_the_counts_are_pixelmatchs_on_random_images(monkeypatch):
    monkeypatch.setattr(metric, "_BAND", 1)  # so that the edges of bands are crossed
    random, cases, ours = np.random.default_rng(7), [], []
    for _ in range(300):
        height, width = random.choice([1, 2, 3, 17, 40], 2)
        palette = random.integers(0, 256, (4, 4), np.uint8)
        palette[:, 3] = random.choice([255, 255, 128, 0], 4) if random.random() < 0.5 else 255
        a = random.choice(4, (height, width), p=[0.5, 0.3, 0.1, 0.1])
        b = np.where(random.random(a.shape) < random.choice([0.02, 0.4]), random.integers(0, 4, a.shape), a)
        a, b, distance = palette[a], palette[b], float(random.choice([0, 0.02, 0.1, 0.3]))
        cases.append([a.ravel().tolist(), b.ravel().tolist(), int(width), int(height), distance])
        ours.append(int(metric.differing(*(one.view(np.uint32)[..., 0] for one in (a, b)), distance).sum()))
    modules = npm_packages("pixelmatch-oracle", "pixelmatch@7.2.0")
    command = ["node", "--input-type=module", "-e", ORACLE]
    theirs = subprocess.run(
        command, input=json.dumps(cases), cwd=modules.parent, capture_output=True, text=True
    )
    assert ours == json.loads(theirs.stdout)


def test_by_default_a_slightly_grey_background_fails(tmp_path):
    white = image(tmp_path / "white.png")
    assert compare_files(white, image(tmp_path / "grey.png", "#f0f0f0")).pixels == 20_000
    assert compare_files(white, image(tmp_path / "near.png", "#fdfdfd")).pixels == 0


@pytest.mark.parametrize("mode", ["RGBA", "P", "L", "LA", "1"])
def test_how_a_picture_is_stored_makes_no_difference(tmp_path, mode):
    paths = [image(tmp_path / f"{one}.png", boxes=[(5, 5, 9, 9)], mode=one) for one in ("RGB", mode)]
    assert compare_files(*paths, 0).pixels == 0


def test_sixteen_bit_greys_are_not_all_white(tmp_path):
    for name, grey in (("a.png", 20_000), ("b.png", 60_000)):
        Image.fromarray(np.full((4, 4), grey, np.uint16)).save(tmp_path / name)
    assert compare_files(tmp_path / "a.png", tmp_path / "b.png").pixels == 16


@pytest.mark.parametrize("suffix", ["jpg", "webp", "bmp", "gif"])
def test_another_format_equals_a_png_of_its_pixels(tmp_path, suffix):
    other = image(tmp_path / f"a.{suffix}", "#3a7", boxes=[(5, 5, 9, 9)])
    Image.open(other).convert("RGBA").save(tmp_path / "a.png")
    assert compare_files(other, tmp_path / "a.png", 0).pixels == 0


@pytest.mark.parametrize("suffix", ["png", "gif", "webp"])
def test_animations_that_begin_alike_do_not_pass(tmp_path, suffix):
    for color in ("red", "blue"):
        first, second = (Image.new("RGB", (20, 20), one) for one in ("white", color))
        first.save(tmp_path / f"{color}.{suffix}", save_all=True, append_images=[second])
    with pytest.raises(UsageError, match="is animated"):
        compare_files(tmp_path / f"red.{suffix}", tmp_path / f"blue.{suffix}")


def test_no_damage_to_an_image_gives_a_traceback(tmp_path):
    chance = np.random.default_rng(1)
    for suffix in ("png", "jpg", "webp", "bmp", "gif"):
        good = image(tmp_path / f"a.{suffix}", size=(20, 20), boxes=[(5, 5, 9, 9)]).read_bytes()
        for _ in range(100):
            bad = bytearray(good)
            bad[chance.integers(min(len(bad), 200))] = chance.integers(256)
            with suppress(UsageError):
                assert compare(good, bytes(bad)).sizes[0] == (20, 20)


def test_regions_and_sizes(tmp_path):
    plain = image(tmp_path / "a.png")
    spots = compare_files(plain, image(tmp_path / "b.png", boxes=[(10, 20, 14, 24), (100, 22, 119, 31)]))
    assert spots.regions() == [Region(100, 22, 20, 10, 200), Region(10, 20, 5, 5, 25)]
    taller = compare_files(plain, image(tmp_path / "c.png", size=(200, 101)))
    assert (taller.pixels, taller.is_within(10**6)) == (200, False)
    assert "The size is 200x101, and should be 200x100" in taller.told(0)


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda _: b"", "is not an image"),
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ],
)
def test_a_broken_file_never_passes_even_against_itself(tmp_path, spoil, told):
    good, bad = image(tmp_path / "good.png"), tmp_path / "bad.png"
    bad.write_bytes(spoil(good.read_bytes()))
    for other in (good, bad):
        with pytest.raises(UsageError, match=f"bad.png: .*{told}"):
            compare_files(bad, other)


@pytest.mark.parametrize("size", [(10_000, 10_000), (600_000, 1)])
def test_a_huge_image_is_refused_before_it_is_decoded(project, size):
    Image.new("1", size).save(project.root / "huge.png")
    image(project.root / "a.png")
    outcome = project.tiercel("visual", "diff", "a.png", "huge.png", memory_mb=300)
    assert outcome.code == 4
    assert "huge.png: has more than the limit of 80,000,000 pixels, or of 500,000 on a side" in outcome.stderr


def test_the_command(project):
    image(project.root / "a.png")
    image(project.root / "b.png", boxes=[(10, 20, 14, 24)])
    failed = project.tiercel("visual", "diff", "a.png", "b.png", "--json", "-o", "out.png")
    check = failed.checks["diff"]
    assert (failed.code, check["different_pixels"]) == (1, 25)
    assert "5x5 at x=10, y=20" in check["message"]
    assert [Path(one).name for one in check["evidence"]] == ["expected.png", "actual.png", "diff.png"]
    drawn = Image.open(project.root / "out.png").convert("RGBA")
    assert (drawn.getpixel((10, 20)), drawn.getpixel((0, 0))) == ((255, 0, 0, 255), (255, 255, 255, 255))
    for options, code in (
        ("--allow-pixels=25", 0),
        ("--color-distance=1", 0),
        ("--color-distance=25", 4),
        ("--output=b.png", 4),
    ):
        assert project.tiercel("visual", "diff", "a.png", "b.png", options).code == code
