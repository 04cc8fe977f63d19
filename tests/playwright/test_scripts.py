"""Scripts, handles, frames and the clock, through the layer."""

import pytest

from tiercel.playwright.errors import Error, MissingCall, TimeoutError

ROWS = "<p onclick='this.append(\"!\")'>one</p><p>two</p>"


def test_a_shortcut_takes_the_first_match_unless_it_is_strict(page):
    page.set_content(ROWS)
    page.click("p")
    assert page.text_content("p") == "one!"
    for call in (page.click, page.query_selector, page.wait_for_selector):
        with pytest.raises(Error, match="2 elements"):
            call("p", strict=True)


def test_a_selector_with_no_match(page):
    assert page.query_selector("p") is None
    assert page.query_selector_all("p") == []
    assert page.eval_on_selector_all("p", "all => all.length") == 0
    assert page.wait_for_selector("p", state="hidden") is None
    with pytest.raises(Error, match="Failed to find element"):
        page.eval_on_selector("p", "p => p.id")
    with pytest.raises(TimeoutError, match="Timeout 20ms exceeded"):
        page.wait_for_selector("p", timeout=20)


def test_scripts_on_a_locator(page):
    page.set_content(ROWS)
    rows = page.locator("p")
    assert rows.page is page
    assert rows.evaluate_all("(all, last) => all.indexOf(last)", rows.last.element_handle()) == 1
    assert rows.first.evaluate_handle("p => p.nextSibling").text_content() == "two"
    rows.element_handles()[0].wait_for_element_state("stable")
    with pytest.raises(Error, match="2 elements"):
        rows.evaluate("p => p.id")


def test_a_handle_stays_with_its_node(page):
    page.set_content(ROWS)
    first = page.query_selector("p")
    page.evaluate("({ p }) => document.body.append(p)", {"p": first})
    first.click()
    assert page.eval_on_selector_all("p", "all => all.map(p => p.textContent)") == ["two", "one!"]
    first.evaluate("p => p.remove()")
    assert (first.text_content(), first.is_visible()) == ("one!", False)
    first.wait_for_element_state("hidden")
    for call in (first.click, lambda: first.wait_for_element_state("visible")):
        with pytest.raises(Error, match="not attached"):
            call()


def test_a_handle_ends_with_its_document_or_its_disposal(page, site):
    page.set_content(ROWS)
    first, second = page.query_selector_all("p")
    first.dispose()
    assert second.text_content() == "two"
    for call in (first.text_content, first.json_value):
        with pytest.raises(Error, match="disposed"):
            call()
    page.goto(site.page(ROWS))
    with pytest.raises(Error, match="earlier page"):
        second.is_hidden()


def test_nodes_cross_between_worlds_even_from_a_closed_root(page):
    page.set_content("<div id=host></div>")
    text = page.evaluate_handle(
        """() => {
          const root = host.attachShadow({ mode: "closed" });
          root.innerHTML = "<button onclick='this.id = `hit`'>Go</button>";
          return root.firstChild.firstChild;
        }"""
    )
    text.as_element().click()
    assert page.query_selector("button").get_property("id").json_value() == "hit"
    assert page.evaluate_handle("({ a: 1 })").as_element() is None


def test_a_result_may_have_cycles_and_other_windows(page, site):
    ring = page.evaluate(
        """() => {
          const all = Array.from({ length: 500 }, (_, at) => ({ at, url: new URL("http://a/") }));
          all.forEach((one, at) => (one.next = all[(at + 1) % 500]));
          return all;
        }"""
    )
    assert ring[-1]["next"] is ring[0]
    assert (ring[0]["next"]["at"], ring[0]["url"]) == (1, "http://a/")
    assert page.evaluate("({ get odd() { throw 1 }, plain: 2 })") == {"plain": 2}
    page.goto(site.page("<iframe sandbox srcdoc=x></iframe>"))
    assert page.evaluate("frames[0]") == page.evaluate_handle("frames[0]").json_value() == "<window>"


def test_wait_for_function(page):
    page.evaluate("void setTimeout(() => window.app = { size: 3 }, 30)")
    assert page.wait_for_function("key => window[key]", arg="app", polling=5).json_value() == {"size": 3}
    for script in ("0", "new Promise(() => {})"):
        with pytest.raises(TimeoutError, match="Timeout 20ms exceeded"):
            page.wait_for_function(script, timeout=20)


def test_frames(page, site):
    inner = site.page(ROWS, origin=site.other)
    page.goto(
        site.page(
            f"<iframe name=outer src='{site.page(f'<iframe id=inner src={inner}></iframe>')}'></iframe>"
        )
    )
    main, outer, frame = page.frames
    assert (main, outer, frame) == (page.main_frame, page.frame("outer"), page.frame(url=inner))
    assert (frame.parent_frame, outer.child_frames, page.frame("other")) == (outer, [frame], None)
    frame.click("p")
    assert frame.query_selector("p").owner_frame() is frame.frame_element().content_frame() is frame
    assert frame.inner_text("p") == "one!"
    with pytest.raises(Error, match="another frame"):
        page.evaluate("p => p.id", frame.query_selector("p"))
    page.evaluate("document.querySelector('iframe').remove()")
    with pytest.raises(Error, match="not attached"):
        frame.is_hidden("p")
    assert (page.frames, frame.is_detached()) == ([main], True)


def test_handles_in_a_frame_whose_scripts_are_turned_off(page, site):
    page.goto(site.page("<iframe sandbox srcdoc='<p>one<p>two'></iframe>"))
    assert page.frames[1].eval_on_selector_all("p", "all => all.map(p => p.textContent)") == ["one", "two"]


def test_tags(page, site):
    page.goto(site.page(ROWS))
    page.add_script_tag(content="window.added = 1")
    page.add_style_tag(content="p { display: none }")
    assert (page.evaluate("added"), page.is_visible("p")) == (1, False)
    with pytest.raises(Error, match="Could not load the script"):
        page.add_script_tag(url="/missing.js")


def test_exposed_functions_and_init_scripts_belong_to_their_page(context, page, site):
    page.expose_function("share", lambda whole, parts: whole // parts)
    page.expose_binding("where", lambda source: source["page"] is page and source["frame"].url)
    page.add_init_script("window.early = 1")
    page.goto(url := site.page(ROWS))
    assert page.evaluate("async () => [await share(6, 3), await where(), early]") == [2, url, 1]
    with pytest.raises(Error, match="by zero"):
        page.evaluate("share(1, 0)")
    with pytest.raises(Error, match="already registered"):
        page.expose_function("share", print)
    (other := context.new_page()).goto(url)
    assert other.evaluate("[typeof share, typeof early]") == ["undefined"] * 2


def test_a_page_cannot_swallow_a_failed_check_in_an_exposed_function(page):
    def check(size):
        assert size == 1

    page.expose_function("check", check)
    with pytest.raises(AssertionError, match="2 == 1"):
        page.evaluate("check(2).catch(() => {})")


def test_the_clock(page):
    page.clock.install(time="2024-02-02")
    page.clock.pause_at("2024-02-03")
    assert page.evaluate("new Date().toISOString()") == "2024-02-03T00:00:00.000Z"
    page.evaluate("void setTimeout(() => { throw new Error('late') }, 1000)")
    page.clock.run_for(999)
    with pytest.raises(Error, match="A timer threw Error: late"):
        page.clock.run_for(1)
    with pytest.raises(Error, match="Invalid date"):
        page.clock.pause_at(1e14)
    with pytest.raises(MissingCall, match="ISO 8601"):
        page.clock.set_fixed_time("February 2, 2024")
