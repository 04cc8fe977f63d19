"""Captured pages run no script, fetch nothing, and hold no secret."""

from urllib.parse import quote

import msgspec
import pytest

from tests.ui.redrawn import captured, draw, number, text
from tests.ui.site import Site
from tiercel.core import secrets
from tiercel.ui.driver import keep_evidence

CSS = {"content-type": "text/css"}
EAGER = """<base href=URL/base/><meta http-equiv=refresh content="0; url=URL/refresh">
  <link rel=preload as=image href=URL/preload imagesrcset="URL/set 1x"><link rel=prefetch href=URL/prefetch>
  <link rel=preconnect href=URL><link rel=stylesheet href=URL/sheet><link rel=icon href=URL/icon>
  <style>@import "URL/import"; @font-face { font-family: far; src: url(URL/font) }
    body { font-family: far; background: url(URL/back); cursor: url(URL/cursor), auto }
    form { background: image-set("URL/image-set" 1x) } a { background: u\\72l(URL/escaped) }</style>
  <a href=URL/away ping=URL/ping style="list-style: url(URL/inline)">Link</a><a href=URL/tab target=_blank>Tab</a>
  <a href="javascript:top.ran = true">Code</a><table background=URL/table><td>Cell</table>
  <form action=URL/sent><button>Send</button><button formaction=URL/other>Other</button><input type=image width=9 height=9 alt=Go src=URL/input></form>
  <img src=URL/img srcset="URL/srcset 1x" onerror="top.ran = true"><picture><source srcset=URL/source><img></picture>
  <video poster=URL/poster src=URL/film autoplay><track src=URL/track default></video><audio src=URL/sound></audio>
  <object data=URL/object></object><embed src=URL/embed><iframe src=URL/frame></iframe>
  <iframe srcdoc="<img src=URL/nested><script>top.ran = true</script>"></iframe><script src=URL/script></script>
  <script type=speculationrules>{"prefetch": [{"urls": ["URL/guess"]}]}</script>
  <svg onload="top.ran = true"><script>top.ran = true</script><use href=URL/use#a /><image xlink:href=URL/image />
    <image><set attributeName=href to=URL/animated /></image><filter><feImage href=URL/filter /></filter>
    <rect width=9 height=9 fill=url(URL/fill#a) /><a href=URL/drawn><text y=20>Drawn</text></a></svg>
  <div><template shadowrootmode=open><img src=URL/shadow></template></div>"""


class Counting(Site):
    connections = 0

    def verify_request(self, *_):
        self.connections += 1
        return True


def test_a_drawn_page_runs_nothing_and_fetches_nothing(ui, site, show):
    with Counting() as far:
        site.serve("/refresh", "", status=204)  # so the page stays
        show(EAGER.replace("URL", site.url))
        ui.locator("td").hover()
        got = captured(ui)
        # No browser has been to this server, so even a connection with no request would be the drawing's.
        pages = msgspec.json.decode(
            msgspec.json.encode(got.pages).replace(site.url.encode(), far.url.encode())
        )
        draw(ui, site, pages, got.after[number(ui, "hover")])
        drawn = ui.frame_locator("iframe")
        for one in [*drawn.locator("a").all(), *drawn.locator("button, input").all()]:
            one.click(force=True)
        state = ui.evaluate("[window.ran, frames[0].document === page, page.querySelectorAll('a').length]")
        assert state == [None, True, 4]
        assert ui.evaluate("page.querySelector('[http-equiv], [src], link[href], [onerror]')") is None
        assert (far.connections, far.hits) == (0, [])
        ui.goto(far.url + "/echo")
        assert far.connections


@pytest.mark.parametrize("is_left", [False, True])
def test_secrets_are_masked(ui, site, show, is_left):
    secret, given = secrets.fresh(), "prefilled &<one>"

    def split(value):
        return "".join(f"<b>&#{ord(one)};</b>" for one in value)

    site.serve("/secret.css", f'p::after {{ content: "{secret}" }}', CSS)
    ui.goto(
        site.page(f"""<link rel=stylesheet href=/secret.css><meta name=csrf-token content=meta-value-1>
      <input type=hidden name=state value=hidden-value><a href="/?key={secret}" data-headers=meta-value-1>Link</a>
      <p>Key: {split(secret)} and {split(given)} ends</p><a href="/?was={quote(given)}&access_token=handed-out">Next</a>
      <div data-props='{{"apiKey": "in-props"}}' style="--key: '{secret}'" {secret}></div><style></style>
      <template><input type=password value=in-template></template><textarea>{secret}</textarea>
      <input id=given type=password value="{given}"><input id=typed type=password oninput="echo.append(value)">
      <p id=echo></p><script>const inScript = $("style").sheet.insertRule('i {{ content: "{secret}" }}')</script>""")
        + f"?key={secret}"
    )
    ui.locator("#typed").fill("typed-by-the-test")
    ui.evaluate("given.type = 'text'; given.setAttribute('value', 'changed-one')")
    ui.locator("#given").click()
    if is_left:
        show("Gone")
    got = captured(ui)
    written = msgspec.json.encode(got).decode()
    words = "meta-value hidden-value prefilled changed-one typed-by inScript handed-out in-props in-template"
    assert [one for one in (secret, *words.split()) if one in written] == []
    assert "Key: *** and *** ends" in text(got.pages, got.before[number(ui, "#given")])


def test_a_cookie_on_a_servers_debug_page_is_masked(ui, site):
    value, title = "Zx81kQ7tWm20pLr5", "<title>Server error</title><h1>Server error</h1>"
    headers = {"set-cookie": f"sessionid={value}; HttpOnly"}
    ui.goto(site.serve("/debug", f"{title}<table><td>COOKIE<td><pre>{value}</pre></table>", headers, 500))
    assert "(500): Server error COOKIE ***" in keep_evidence(ui)
    [trace] = ui._test.evidence.folder.rglob("trace.json")
    assert value not in trace.read_text()
