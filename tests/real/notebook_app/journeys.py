"""A user's tests of Jupyter Notebook. They know nothing of how it will be broken."""

import pytest
from pages import Files

from tiercel import expect


@pytest.fixture
def files(ui):
    (page := Files(ui)).sign_in()
    return page


def test_folder(files):
    files.create_folder("reports 2026")
    expect(files.entry("reports 2026")).to_be_visible()


def test_notebook(files):
    notebook = files.create_notebook()
    try:
        notebook.run("6 * 7")
        expect(notebook.output).to_have_text("42")
    finally:
        notebook.ui.goto("/tree")
