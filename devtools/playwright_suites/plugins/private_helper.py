"""A pytest plugin that supplies the one private function which playwright-python's conftest.py calls."""

import sys
from importlib import import_module
from pathlib import Path


def pytest_load_initial_conftests():
    helpers = import_module("playwright._impl._path_utils")
    helpers.get_file_dirname = lambda: Path(sys._getframe(1).f_code.co_filename).resolve().parent
