"""Input never overtakes what earlier steps have queued in the page."""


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
