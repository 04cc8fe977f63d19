"""`Page`: its events, popups, navigations and screenshots."""

import io
import re

import pytest
from PIL import Image

from tiercel.playwright.assertions import expect
from tiercel.playwright.errors import Error, MissingCall, TimeoutError

RED, WHITE = (255, 0, 0), (255, 255, 255)


def picture(data):
    return Image.open(io.BytesIO(data))


def test_a_dialog_is_dismissed_unless_somebody_listens(page):
    assert page.evaluate("[confirm('a'), prompt('b', 'c')]") == [False, None]
    page.once("dialog", lambda dialog: dialog.accept())
    assert page.evaluate("[prompt('b', 'c'), confirm('a')]") == ["", False]


def test_a_dialog_in_another_context_is_answered_while_this_one_waits(page, browser):
    other = browser.new_context().new_page()
    other.on("dialog", lambda dialog: dialog.accept())
    other.evaluate("void setTimeout(() => console.log(confirm('a')), 20)")
    seen = []
    other.on("console", lambda message: seen.append(message.text))
    for _ in range(500):
        if not seen:
            page.wait_for_timeout(10)
    other.context.close()
    assert seen == ["true"]


def test_console_messages_and_errors(page, site):
    errors = []
    page.on("pageerror", errors.append)
    with page.expect_console_message() as info:
        page.goto(url := site.page("<script>\nconsole.log('a', {b: [1]}); null.x</script>"))
    message = info.value
    assert (message.page, message.location["url"], message.location["lineNumber"]) == (page, url, 1)
    assert [one.json_value() for one in message.args] == ["a", {"b": [1]}]
    assert [(one.name, one.message[:11]) for one in errors] == [("TypeError", "Cannot read")]
    assert message in page.console_messages()
    page.clear_console_messages()
    assert (page.console_messages(), len(page.page_errors())) == ([], 1)


def test_an_event_that_we_lack_is_unproven(page):
    with pytest.raises(MissingCall, match=re.escape('Page.on("worker")')):
        page.on("worker", print)


def test_a_popup_is_one_page_everywhere(page, context, site):
    page.goto(site.page(""))
    with context.expect_page() as opened, page.expect_popup() as popup:
        page.evaluate("(url) => void open(url)", url := site.page(""))
    assert context.pages == [page, popup.value] == [popup.value.opener(), opened.value]
    assert popup.value.url == url
    with pytest.raises(Error, match="window was closed"), popup.value.expect_event("dialog"):
        popup.value.close()
    assert context.pages == [page]


def test_a_new_tab_is_announced_once_it_has_its_url(page, context, site):
    url = site.page("") + "?delay=0.1"
    page.goto(site.page(f"<a href={url}>here</a> <a href={url} target=_blank>there</a>"))
    page.get_by_text("there").click()
    popup = page.wait_for_event("popup")
    with context.expect_page() as info:
        page.get_by_text("here", exact=True).click(modifiers=["ControlOrMeta"])
    assert context.pages == [page, popup, info.value]
    assert popup.url == info.value.url == url


def test_a_url_that_loads_no_document_has_no_response(page, site):
    assert page.goto(url := site.page("")).ok
    assert page.goto(f"{url}#part") is None
    with pytest.raises(Error, match="Download is starting"):
        page.goto(site.serve("/file", "hello", {"content-disposition": "attachment"}))


def test_closing_the_first_page_unloads_it_and_leaves_the_context_usable(page, context, site):
    seen = []
    page.goto(site.page("<script>localStorage.kept = 1; onpagehide = () => localStorage.left = 1</script>"))
    for event in ("load", "close"):
        page.on(event, seen.append)
    page.close()
    assert (seen, page.is_closed(), context.pages) == ([page], True, [])
    with pytest.raises(Error, match="has been closed"):
        page.title()
    (second := context.new_page()).goto(site.page(""))
    second.wait_for_function("localStorage.kept && localStorage.left")


def test_a_download(page, tmp_path):
    page.set_content("<a download=a.txt href='data:text/plain,hello'>get</a>")
    with page.expect_download() as info:
        page.locator("a").click()
    info.value.save_as(path := tmp_path / "new" / info.value.suggested_filename)
    assert info.value.path().read_text() == "hello"
    assert (path.read_text(), info.value.failure(), info.value.page) == ("hello", None, page)


def test_waiting_for_navigations(page, site):
    assert page.go_forward() is None
    page.goto(site.page(f"<a href={(url := site.page(''))}>next</a>"))
    with pytest.raises(TimeoutError), page.expect_navigation(timeout=50):
        pass
    with page.expect_navigation(url="**/page*") as info:
        page.locator("a").click()
    assert info.value.url == url
    with page.expect_navigation() as info:
        page.evaluate("location.hash = 'part'")
    assert info.value is None
    page.wait_for_url(lambda url: url.endswith("#part"))
    with pytest.raises(TimeoutError, match=re.escape(f"it is at {url}#part")):
        page.wait_for_url("**/other", timeout=50)


def test_a_locator_handler_clears_the_way(page):
    page.set_content("""<button id=go onclick="this.textContent = 'done'">go</button>
        <p style='position: fixed; inset: 0; margin: 0' onclick='this.remove()'>Cookies?</p>""")
    page.add_locator_handler(page.locator("p"), lambda banner: banner.click())
    page.remove_locator_handler(page.locator("p"))
    with pytest.raises(TimeoutError):
        page.locator("#go").click(timeout=100)
    page.add_locator_handler(page.locator("p"), lambda banner: banner.click())
    page.locator("#go").click()
    expect(page.locator("#go")).to_have_text("done")


def test_screenshot_options(page, tmp_path):
    page.set_content("""<style>body { margin: 0 } @keyframes fade { to { background: blue } }</style>
        <div style='margin: 10.3px; width: 20.4px; height: 20px; background: red'></div>""")
    box, clip = page.locator("div"), {"x": 20, "y": 20, "width": 5000, "height": 2}
    assert picture(box.screenshot()).size == (21, 21)
    assert (cut := picture(page.screenshot(clip=clip))).size == (1260, 2)
    assert cut.getpixel((0, 0)) == RED
    assert picture(page.screenshot(clip=clip, style="div { opacity: 0 }")).getpixel((0, 0)) == WHITE
    assert picture(page.screenshot(clip=clip, mask=[box], mask_color="lime")).getpixel((0, 0)) == (0, 255, 0)
    box.evaluate("(box) => box.style.animation = 'fade 1000s steps(1) forwards'")
    assert picture(page.screenshot(clip=clip)).getpixel((0, 0)) == RED
    assert picture(page.screenshot(clip=clip, animations="disabled")).getpixel((0, 0)) == (0, 0, 255)
    assert picture(box.screenshot(path=tmp_path / "box.jpg")).format == "JPEG"
    with pytest.raises(Error, match="unsupported for a PNG"):
        page.screenshot(quality=5)
    with pytest.raises(MissingCall, match="omit_background"):
        page.screenshot(omit_background=True)


def test_the_aria_snapshot_of_a_page(page):
    page.set_content("<button>Save</button>")
    assert page.aria_snapshot() == '- button "Save"'
