"""Secrets that are typed into a page, or shown by one, reach no file and no output."""

import json
import re
from contextlib import ExitStack

import pytest

from tests.limits import needs_browser
from tiercel import expect
from tiercel.ui.codegen.outline import Outline
from tiercel.ui.driver import keep_evidence
from tiercel.ui.text.passwords import masked_until, without_passwords

SECRET = "Zq7head \"Zq7\\mid' Zq7ö密 Zq7tail"
LONG = "Zq7" * 40
CONFIG = """
    [gate.live]
    secrets = ["PHRASE", "LONG"]
    [service.site]
    run = "{python} -m http.server {port} --bind 127.0.0.1"
    env = { TOKEN = "{secret}" }
    [layer.e2e]
    pytest = "test_it.py"
    services = ["site"]
"""
SCENES = """
    import json, os
    from pathlib import Path
    from urllib.parse import quote
    from tiercel import expect
    from tiercel.ui.codegen.outline import Outline

    BUILD = '''(texts) => {
      document.body.replaceChildren();
      const add = (tag, fields) => document.body.appendChild(Object.assign(document.createElement(tag), fields));
      texts.forEach((text, index) => {
        add("p", { textContent: text });
        add("button", { id: `b${index}`, textContent: text, title: text, ariaLabel: text });
        add("a", { href: `/${encodeURIComponent(text)}`, textContent: text });
        console.log(text, { text }, [text]);
      });
      add("input", { id: "field" });
    }'''

    def spoken(secrets):
        # At every distance from the places where a long text is cut.
        forms = [form for one in secrets for form in (one, json.dumps(one), json.dumps(one, ensure_ascii=False))]
        return [f"{'w ' * words}{form}{' w' * words}" for form in forms for words in (0, 19, 24, 32, 43)]

    def scenes(ui, url, secrets):
        ui.goto(f"{url}/?key={quote(secrets[0])}")
        ui.js(BUILD, spoken(secrets))
        for index in range(len(spoken(secrets))):
            ui.find(f"#b{index}", "its button").text_content()
        ui.find("#field").fill(secrets[0])
        ui.js("(text) => { setTimeout(() => { throw Error(text) }); fetch(`/${text}?${text}`) }", secrets[0])
        print(*Outline(ui).read(), sep="\\n")
        for step in (
            *(lambda at=at: ui.find(f"#b{at}, #field").click(timeout=0) for at in range(len(spoken(secrets)))),
            lambda: expect(ui.find("#field")).to_have_value("other", timeout=0),
            lambda: expect(ui.find("p")).to_have_text([], timeout=0),
            lambda: ui.role("button", "missing").click(timeout=0),
            lambda: ui.find("#gone", "missing button").click(timeout=0),
            lambda: ui.js("(text) => { throw Error(text) }", secrets[0]),
        ):
            try:
                step()
            except Exception as error:
                print(error)
        ui.js("(text) => document.body.innerHTML = `<button>${text}</button>`", f"{secrets[0]} ok")
        ui.find("#gone2", f"{secrets[0]} ok button").click(timeout=0, force=True)

    def planted():
        return [os.environ["PHRASE"], os.environ["LONG"]]
"""
TESTS = """
    import os
    from pathlib import Path
    import pytest
    from scenes import planted, scenes

    @pytest.mark.parametrize("passes", [True, False])
    def test_it(ui, services, passes):
        Path(os.environ["OUTSIDE"], "secret").write_text(services["site"].secret)
        scenes(ui, services["site"].url, [*planted(), services["site"].secret])
        assert passes
"""
SCRIPT = """
    from scenes import planted, scenes
    from tiercel.ui import launch

    with launch(base_url="{site.url}") as ui:
        ui.goto("/")
        scenes(ui, ui.url.rstrip("/"), planted())
        assert False
"""


@needs_browser
@pytest.mark.parametrize("door", ["layer", "pytest", "script"])
def test_planted_secrets_appear_nowhere(project, door):
    project.config(CONFIG)
    sources = {"scenes.py": SCENES, "test_it.py": TESTS, "script.py": SCRIPT}
    for name, text in sources.items():
        project.write(name, text)
    command = {
        "layer": ("tiercel", "run", "--json", "--junit", "junit.xml"),
        "pytest": ("pytest", "-rA"),
        "script": ("python", "script.py"),
    }[door]
    run = project.run(*command, env={"PHRASE": SECRET, "LONG": LONG}, timeout=600)
    assert (run.code, "healed to" in run.text, "must match one" in run.text) == (1, True, True), run
    found = {"output": run.text, "heal": project.tiercel("heal").text}
    found |= {
        str(path): path.read_bytes().decode("utf-8", "replace")
        for path in project.root.rglob("*")
        if path.is_file() and path.suffix not in (".png", ".pyc")
    }
    assert any("console.txt" in name for name in found)
    assert (door == "script") != any("__locators__" in name for name in found)
    served = [] if door == "script" else [(project.outside / "secret").read_text()]
    pieces = "|".join(["Zq7", *(part for one in served for part in (one[:10], one[-10:]))])
    leaks = {name: re.findall(f".{{,30}}(?:{pieces}).{{,20}}", text)[:2] for name, text in found.items()}
    assert {name: leak for name, leak in leaks.items() if leak} == {}
    assert "***" not in "".join(re.findall(r"(?m)^\+.*", found["heal"]))


def test_a_password_that_nobody_declared_stays_out_of_evidence_and_outlines(ui, show, tmp_path):
    show("""<form onsubmit="console.log(p.value)"><table><tr><td>Word <input type=password id=p name=p></table>
        </form>""")
    ui.find("#p").fill("Zq7 hunter&2")
    told = [*map(str, Outline(ui).read())]
    ui.press("Enter")
    assert "Zq7" in ui.url
    told += [keep_evidence(ui), *(path.read_text() for path in tmp_path.glob("evidence/*.[jt]*"))]
    assert json.loads((tmp_path / "evidence/requests.json").read_text())[-1]["url"]
    assert [text for text in told if "Zq7" in text] == []


@pytest.mark.parametrize("password", ['Zq7 "hunter"&2', "Zq7x", "Zq7"])
def test_a_password_is_in_no_message_or_step_wherever_the_page_puts_it(ui, password):
    ui.set_content("""<input type=password oninput="this.setAttribute('value', this.value);
        document.title = p.copy = p.textContent = this.value"><p id=p></p>""")
    field, copy = ui.find("input"), ui.find("p")
    field.fill(password)
    expect(copy).to_have_text(password)
    for fail in [
        lambda: expect(field).to_have_attribute("value", "", timeout=0),
        lambda: expect(copy).to_have_js_property("copy", "", timeout=0),
        lambda: expect(ui).not_to_have_title(password, timeout=0),
        lambda: ui.role("button", name=password).inner_text(timeout=0),
    ]:
        with pytest.raises(AssertionError, match=r"\*\*\*") as raised:
            fail()
        assert "Zq7" not in f"{raised.value} {ui.steps}"


def test_a_password_is_masked_until_its_test_ends_and_a_short_one_only_as_a_word():
    with ExitStack() as end:
        (passwords := masked_until(end)).update(["pass", "1"])
        assert without_passwords('1 bypass: pass, "1"') == '1 bypass: ***, "***"'
    assert without_passwords("pass") == "pass" != without_passwords("pass", passwords)


KILLED = "eventually(lambda: 'word=' in open(services['site'].address.log).read()); __import__('os')._exit(9)"
SIGNING_IN = """
    from tiercel import eventually

    def sign_in(ui, services, password):
        ui.goto(services["site"].url)
        ui.find("input").fill(password)
        with ui.expect_request("**/*word=*"):
            ui.press("Enter")
        eventually(lambda: password in services["site"].log)  # the test itself must still see it
        assert ui.title() == password

    def test_it(ui, services):
        sign_in(ui, services, "Zq7" + "wombatRiver")
"""


@needs_browser
@pytest.mark.parametrize("command", ["pytest", "pytest -n1", "run"])
def test_a_typed_password_stays_out_of_tracebacks_and_stored_logs(project, command):
    project.config("""
        service.site.run = "{python} -m http.server {port} --bind 127.0.0.1"
        layer.e2e = { pytest = "test_it.py", services = ["site"] }""")
    project.write("index.html", "<form><input type=password name=word></form>")
    project.write("test_it.py", SIGNING_IN)
    ran = project.tiercel("run") if command == "run" else project.pytest(*command.split()[1:])
    assert "assert '' == '***'" in ran.stdout, ran
    assert command == "run" or "test_it - AssertionError" in ran.stdout
    stored = [path.read_bytes() for path in project.root.glob(".tiercel/**/*") if path.is_file()]
    assert any(b"GET /?word=****" in one for one in stored)
    assert [one for one in (ran.stdout.encode(), *stored) if b"Zq7wombat" in one] == []


@needs_browser
@pytest.mark.parametrize("command", ["pytest", "run"])
def test_a_typed_password_stays_out_of_a_crashed_services_last_words(project, command):
    server = """
        import http.server, os, sys
        class Handler(http.server.SimpleHTTPRequestHandler):
            def do_POST(self):
                print("cannot store", self.rfile.read(int(self.headers["content-length"])), flush=True)
                os._exit(3)
        http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
    """
    test = """
        from tiercel import eventually
        def test_it(ui, services):
            ui.goto(services["site"].url)
            ui.find("input").fill("Zq7" + "wombatRiver")
            ui.js("void fetch('/', {method: 'POST', body: document.querySelector('input').value}).catch(String)")
            eventually(lambda: getattr(services["site"], "pid", 1) is None, timeout=30)
    """
    project.write("server.py", server)
    project.write("test_it.py", test)
    project.write("index.html", "<input type=password>")
    project.config("""
        service.site.run = "{python} server.py {port}"
        layer.e2e = { pytest = "test_it.py", services = ["site"] }""")
    ran = project.tiercel("run") if command == "run" else project.pytest()
    assert "cannot store b'***" in ran.stdout, ran
    stored = [path.read_bytes() for path in project.root.glob(".tiercel/**/*") if path.is_file()]
    assert [one for one in (ran.stdout.encode(), *stored) if b"Zq7wombat" in one] == []


@needs_browser
def test_a_typed_password_stays_out_of_the_logs_of_up_and_of_a_killed_pytest(project):
    project.config('service.site.run = "{python} -m http.server {port} --bind 127.0.0.1"')
    project.write("index.html", "<form><input type=password name=word></form>")
    project.write("test_it.py", SIGNING_IN)
    project.write("test_killed.py", SIGNING_IN.replace("assert ui.title() == password", KILLED))
    project.pytest("test_killed.py")
    assert project.tiercel("up").code == 0
    project.pytest("test_it.py")
    assert project.tiercel("down").code == 0
    logs = [path.read_bytes() for path in project.root.glob(".tiercel/**/service-site.log")]
    assert [(b"?word=****" in one, b"wombat" in one) for one in logs] == [(True, False)] * 2


@needs_browser
def test_a_short_password_stays_out_of_its_own_tests_traceback(project):
    project.config("")
    tests = """
        def sign_in(ui, password):
            ui.goto("data:text/html,<input type=password>")
            ui.find("input").fill(password)
            assert ui.title() == password

        def test_it(ui):
            sign_in(ui, "Zq7x")

        def test_later():
            assert "Zq7x" == ""
    """
    project.write("test_it.py", tests)
    own, _, later = project.pytest("-rN").stdout.partition("_ test_later _")
    assert ("Zq7x" in own, "password = '***'" in own, "'Zq7x' == ''" in later) == (False, True, True)
