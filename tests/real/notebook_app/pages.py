"""Page objects for Jupyter Notebook."""

from tiercel import expect


class Files:
    def __init__(self, ui):
        self.ui = ui

    def sign_in(self):
        self.ui.goto("/tree")
        self.ui.label("Password or token").fill("correct-horse-battery")
        self.ui.role("button", "Log in", exact=True).click()
        expect(self.ui.role("menuitem", "New", exact=True)).to_be_visible()

    def create(self, kind):
        self.ui.role("menuitem", "New", exact=True).click()
        self.ui.role("menuitem", kind).click()

    def create_folder(self, name):
        self.create("New Folder")
        field = self.ui.find(".jp-DirListing-editor")
        field.fill(name)
        field.press("Enter")

    def create_notebook(self):
        with self.ui.expect_popup() as popup:
            self.create("Python 3")
        return Notebook(popup.value)

    def entry(self, name):
        return self.ui.find(".jp-DirListing-itemText").filter(has_text=name)


class Notebook:
    def __init__(self, ui):
        self.ui = ui
        self.output = ui.find(".jp-OutputArea-output")

    def run(self, code):
        expect(self.ui.find(".jp-Notebook-ExecutionIndicator")).to_have_attribute("data-status", "idle")
        cell = self.ui.find(".jp-Cell .cm-content").first
        cell.fill(code)
        cell.press("Shift+Enter")
