import os
from pathlib import Path

import pytest

from devtools import wheel
from devtools.isolation import WHEEL


@pytest.fixture(scope="session")
def from_wheel(tmp_path_factory):
    """The `bin` folder of Tiercel as users get it, outside the checkout. An isolated rerun gets the same."""
    if WHEEL not in os.environ:
        os.environ[WHEEL] = str(wheel.install(tmp_path_factory.mktemp("wheel")))
    return Path(os.environ[WHEEL])
