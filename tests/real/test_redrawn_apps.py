"""Pages of apps that we did not write, drawn again and compared with their screenshots."""

import io
import os
import subprocess

import pytest
from PIL import Image, ImageChops

from devtools.playwright_suites.running import environment
from devtools.playwright_suites.suites import STREAMLIT
from tests.real.test_ui_widgets import page as page
from tests.real.test_ui_widgets import widgets
from tests.ui import peers
from tests.ui.conftest import Drivers
from tests.ui.redrawn import captured, draw
from tests.ui.site import Site
from tiercel import expect
from tiercel.config.tables import Service

MOST_DIFFERENT = 0.001
"""Of the pixels. A fallback font or a missing focus ring changes more, and a caret less."""
STREAMLIT_APP = """
import streamlit as st

st.title("Birds :material/home:")
st.sidebar.radio("Kind", ["hawk", "owl"])
st.write("Hello " + st.text_input("Name"))
st.selectbox("Place", ["wood", "moor"])
st.dataframe({"wing": [31, 42], "tail": [17, 20]})
st.components.v1.html("<h2 style='background: gold'>In a frame</h2>", height=80)
for number in range(30):
    st.checkbox(f"box {number}")
"""


class Album:
    """Screenshots, each of the page after the step that was the latest."""

    def __init__(self, ui, folder):
        self.ui, self.folder, self.shots = ui, folder, {}

    def _shoot(self):
        return Image.open(io.BytesIO(self.ui._window.page().screenshot(20))).convert("RGB")

    def add(self, locator):
        self.ui.wait_for_load_state()
        self.ui.mouse.move(0, 0)
        self._shoot()  # so that the page has settled
        expect(locator).to_be_visible()
        self.shots[self.ui._test.steps[-1].number] = self._shoot()

    def differences(self):
        """For each, the share of its pixels that its view has otherwise."""
        got, shares = captured(self.ui), []
        assert got.notes == []
        with Site() as site:
            for step, real in self.shots.items():
                draw(self.ui, site, got.pages, got.after[step])
                drawn = self._shoot()
                real.save(self.folder / f"{step}-real.png")
                drawn.save(self.folder / f"{step}-drawn.png")
                counts = ImageChops.difference(real, drawn).convert("L").histogram()
                shares.append(sum(counts[32:]) / sum(counts))
        print(shares)
        return shares


@pytest.fixture
def drivers(tmp_path):
    with Drivers(tmp_path) as made:
        yield made


@peers.isolated_with(peers.django)
def test_the_django_admin(drivers, tmp_path):
    python = str(peers.django() / "python")
    admin = ["manage.py", "createsuperuser", "--noinput", "--username", "ada", "--email", "ada@example.com"]
    env = {**os.environ, "DJANGO_SUPERUSER_PASSWORD": "admin"}
    for step in (["-m", "django", "startproject", "shop", "."], ["manage.py", "migrate"], admin):
        subprocess.run([python, *step], cwd=tmp_path, env=env, check=True)
    server = Service((python, "manage.py", "runserver", "--noreload", "{port}"))
    with drivers.make().open(drivers.evidence) as ui:
        album = Album(ui, tmp_path)
        ui.goto(f"{drivers.services.start('django', server).url}/admin/")
        ui.label("Username").fill("ada")
        album.add(ui.label("Password"))
        ui.label("Password").fill("admin")
        ui.role("button", "Log in").click()
        album.add(ui.role("link", "Groups"))
        ui.role("link", "Groups").click()
        ui.role("link", "Add group").click()
        ui.wait_for_load_state()
        ui.find("#id_permissions_input").type("user")
        album.add(ui.label("Name:"))
        ui.role("button", "Save", exact=True).click()
        album.add(ui.find(".errornote"))
        assert max(album.differences()) < MOST_DIFFERENT


@peers.isolated_with(widgets)
def test_widgets_with_shadow_roots_and_inserted_styles(page, tmp_path):
    ui = page("""<sl-button>Save</sl-button><div></div><script>
      new EditorView({ parent: $('div'), doc: 'line\\n'.repeat(500),
        extensions: [basicSetup, EditorView.theme({ '&': { height: '200px' } })] })</script>""")
    album = Album(ui, tmp_path)
    album.add(ui.role("button", "Save"))
    ui.find(".cm-content").type("END")
    album.add(ui.text("END"))
    assert max(album.differences()) < MOST_DIFFERENT


@peers.isolated_with(lambda: environment(STREAMLIT))
def test_streamlit_with_its_fonts_canvas_frame_and_scrolling_box(drivers, tmp_path):
    (tmp_path / "app.py").write_text(STREAMLIT_APP)
    command = f"{environment(STREAMLIT)}/bin/python -m streamlit run app.py --server.port {{port}}"
    options = "--server.address 127.0.0.1 --server.headless true --browser.gatherUsageStats false"
    server = Service((*command.split(), *options.split()))
    with drivers.make(timeout="60s").open(drivers.evidence) as ui:
        album = Album(ui, tmp_path)
        ui.goto(drivers.services.start("streamlit", server).url)
        ui.label("Name").fill("Ada")
        ui.label("Name").press("Enter")
        expect(ui.find("canvas").first).to_be_visible()
        expect(ui.frame_locator("iframe").text("In a frame")).to_be_visible()
        album.add(ui.text("Hello Ada"))
        ui.text("box 20").click()
        album.add(ui.text("box 20"))
        assert max(album.differences()) < MOST_DIFFERENT
