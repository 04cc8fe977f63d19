"""Finding one's way in the report, in a real browser: the banner, the filters, the keys and the address."""

import re

import pytest

from tests.report.test_html_page import HOSTILE, driver, saved, show, too_wide_for_a_phone  # noqa: F401
from tiercel import expect


@pytest.fixture
def view(show, project):  # noqa: F811
    return lambda *layers: show(project, saved(project, *layers)) if layers else show(project)


def checks(**verdicts):
    return [
        {"id": name, "verdict": verdict, "message": f"about {name}"} for name, verdict in verdicts.items()
    ]


def passes(number):
    return [{"id": f"test_{n}", "verdict": "passed", "seconds": n} for n in range(number)]


def search(ui):
    return ui.role("searchbox", "Search checks")


def chip(ui, name):
    return ui.role("group", "Filters").role("button", name)


def open_checks(ui):
    return ui.find(".check[open] > summary .name")


def test_layers_and_checks_are_counted_apart_and_as_the_filters_count_them(view):
    advice = {"id": "hint", "verdict": "failed", "advisory": True}
    ui = view(
        {"checks": [*checks(a="failed", b="failed", c="unproven"), advice, *passes(1234)]},
        {"name": "e2e", "checks": checks(d="failed", e="skipped")},
        {"name": "lint"},
        {"name": "style", "advisory": True, "checks": checks(f="failed", g="passed")},
    )
    expect(ui.role("group", "Layers by verdict").find(".counts > *")).to_have_text(["3 failed", "1 advisory"])
    counts = ["3 failed", "1 unproven", "2 advisory", "1 skipped", "1,235 passed"]
    expect(ui.find(".chip")).to_have_text(counts)
    for count in counts:
        ui.role("group", "Checks by verdict").role("link", count).click()
        expect(ui.role("status")).to_have_text(re.compile(f" of {count.split()[0]}$"))
        expect(ui.find(".chip[aria-pressed=true]")).to_have_text(count)
    assert too_wide_for_a_phone(ui) == []


def test_a_partial_run_does_not_look_like_a_whole_pass(view, project):
    layers = "".join(f'[layer.{name}]\nrun = "true"\n' for name in ("lint", "unit", "js", "build", "e2e"))
    project.config(f'{layers}[profile.quick]\nlayers = ["lint"]')
    project.commit()
    commit = project.run("git", "rev-parse", "HEAD").stdout[:10]
    project.tiercel("run", "--profile", "quick")
    ui = view()
    expect(ui.find("h1, .scope")).to_have_text(["partial run passed", "1 of 5 layers"])
    facts = [
        "tiercel run --profile quick",
        f"commit {commit}",
        "tree clean",
        "profile quick",
        re.compile(r"20\d\d"),
    ]
    expect(ui.find(".origin > *")).to_contain_text(facts)
    expect(ui).to_have_title(re.compile(rf"^partial run passed \(1 of 5 layers\): .*{commit}.*clean.*quick"))
    expect(ui.find(".left-out .name")).to_have_text(["unit", "js", "build", "e2e"])
    expect(ui.find(".next li").first).to_contain_text("Not run: unit, js, build, e2e.")

    project.write("new.txt")
    project.tiercel("run")
    ui = view()
    expect(ui.find("h1, .scope")).to_have_text(["passed"])
    expect(ui.find(".origin")).to_contain_text("uncommitted changes")


def test_back_forward_and_reload_keep_the_view(view):
    ui = view(
        {"checks": checks(a="failed", b="failed", c="passed")}, {"name": "e2e", "checks": checks(d="failed")}
    )
    before = ui.js("history.length")
    search(ui).press_sequentially("about")
    assert ui.js("history.length") == before + 1
    chip(ui, "failed").click()
    ui.role("combobox", "Layer").select_option("unit")
    ui.label("Order").select_option(label="Slowest first")
    ui.find(".check > summary").last.click()
    ui.reload()
    expect(ui.find(".check .name")).to_have_text(["a", "b"])
    expect(open_checks(ui)).to_have_text(["b"])
    expect(search(ui)).to_have_value("about")
    expect(ui.label("Order")).to_have_value("slow")

    ui.go_back()
    expect(open_checks(ui).filter(has_text="b")).to_have_count(0)
    for _ in range(4):
        ui.go_back()
    expect(search(ui)).to_have_value("")
    expect(ui.find(".check .name")).to_have_text(["a", "b", "d", "c"])
    for _ in range(5):
        ui.go_forward()
    expect(open_checks(ui)).to_have_text(["b"])
    expect(chip(ui, "failed")).to_have_attribute("aria-pressed", "true")


@pytest.mark.parametrize("name", ["twin", "", f"项目 a+b%20#c&layer=x {HOSTILE}"])
def test_a_link_opens_its_check_however_far_down(view, name):
    twins = [{"id": name, "verdict": "skipped", "message": which} for which in ("first one", "second one")]
    ui = view({"checks": [*checks(bad="failed"), *passes(5000), *twins]})
    search(ui).fill("second one")
    ui.press("Enter")
    link = ui.role("link", "Link to this check").js("(link) => link.href")
    ui.goto("about:blank")
    ui.goto(link)
    expect(ui.find(".check[open] pre")).to_have_text(["second one"])
    expect(ui.find(".check[open] > summary")).to_be_in_viewport()
    expect(ui.role("status")).to_have_text("Showing 101 of 5,003")


def test_a_link_to_a_layer_and_one_that_leads_nowhere(view):
    ui = view({"checks": checks(a="failed")}, {"name": "lint", "reason": "exit 1"})
    page = ui.url
    ui.find(".layer > summary").last.click()
    ui.reload()
    expect(ui.find(".layer[open] .name")).to_have_text("lint")
    ui.goto(f"{page}#layer=unit&check=gone&only=nonsense&in=nowhere&order=%")
    expect(ui.role("alert")).to_contain_text("gone, which is not in this report")
    expect(ui.find(".check .name")).to_have_text(["a"])


def test_a_filter_leaves_the_open_check_as_it_is(view):
    long = {"id": "long", "verdict": "failed", "message": "line\n" * 200, "seconds": 0.5}
    ui = view({"checks": [long, *passes(300)]})
    ui.find(".check pre").js("(text) => text.scrollTop = 500")
    for change in (chip(ui, "failed").click, chip(ui, "passed").click, lambda: search(ui).fill("unit")):
        change()
    ui.label("Order").select_option(label="Slowest first")
    assert ui.find(".check[open] pre").js("(text) => text.scrollTop") == 500
    search(ui).fill("nothing like it")
    expect(ui.role("status")).to_have_text("No checks match.")
    ui.role("button", "Clear filters").click()
    expect(open_checks(ui)).to_have_text(["long"])


def test_j_and_k_cross_the_end_of_a_page(view):
    ui = view({"checks": passes(101)})
    focused = ui.find("summary:focus .name")
    ui.find(".check > summary").last.focus()
    for key, name in (("j", "test_100"), ("j", "test_100"), ("k", "test_99")):
        ui.press(key)
        expect(focused).to_have_text(name)


def test_search_filters_and_keys_among_many_checks(view):
    many = passes(20_000)
    many[15_000] |= {"verdict": "failed", "message": "Disk is FULL"}
    many[9] |= {"verdict": "skipped"}
    ui = view({"checks": many[:100], "name": "few"}, {"checks": many[100:]})
    names = ui.find(".check .name")
    expect(names.first).to_have_text("test_15000")
    ui.role("button", "Show more").press("Enter")
    expect(ui.role("status")).to_have_text("Showing 200 of 20,000")
    ui.press("/")
    ui.keyboard.type("full disk")
    expect(names).to_have_text(["test_15000"])
    search(ui).fill("test_19999")
    ui.press("Enter")
    expect(ui.find(".check[open] > summary:focus .name")).to_have_text("test_19999")
    search(ui).clear()
    for name in ("1 failed", "1 skipped"):
        chip(ui, name).press("Space")
    for key in ("j", "j", "Enter"):
        ui.press(key)
    expect(open_checks(ui)).to_have_text(["test_15000", "test_9"])
    ui.role("combobox", "Layer").select_option("few")
    expect(names).to_have_text(["test_9"])
