"""Input never overtakes what earlier steps have queued in the page."""

import pytest


def test_a_selection_is_announced_before_the_next_press(ui):
    ui.set_content("""<p contenteditable>hello world</p><button>Bold</button><script>
        document.onselectionchange = () => log.push("selection");
        document.querySelector("button").onmousedown = (event) => (event.preventDefault(), log.push("press"));
        var log = []</script>""")
    for end in (1, 2, 3, 4, 5) * 3:
        ui.find("p").press("End")
        ui.keyboard.press("a")
        select = (
            "(p, end) => { log = []; getSelection().setBaseAndExtent(p.firstChild, 0, p.firstChild, end) }"
        )
        ui.find("p").js(select, end)
        ui.role("button").click()
        assert ui.js("log") == ["selection", "press"]


@pytest.mark.parametrize("fault", ["setTimeout(() => nope())", "(async () => nope())()"])
def test_a_listener_has_heard_of_a_deferred_error_when_the_click_returns(ui, fault):
    ui.on("pageerror", (errors := []).append)
    ui.set_content(f'<button onclick="{fault}">Save</button>')
    for clicks in range(1, 11):
        ui.role("button").click()
        assert len(errors) == clicks
