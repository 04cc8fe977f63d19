"""The outside programs that the ui tests and benchmarks run against, at pinned versions."""

import inspect
import json

from devtools.isolation import is_isolated, rerun_isolated
from devtools.peers import ROOT, conda_env, debian_packages, npm_packages, python_env

PLAYWRIGHT = ("playwright==1.66.1", "pytest-playwright==0.10.0")
DJANGO = "django==5.2.20"


def isolated_with(*installs, cases=()):
    """Install these peers, and run the test and its fixtures with only loopback. `cases` names its parameters."""

    def outside(request, **_):
        for install in installs:
            install()
        rerun_isolated(request)

    names = ("request", *cases)
    outside.__signature__ = inspect.Signature(
        [inspect.Parameter(one, inspect.Parameter.KEYWORD_ONLY) for one in names]
    )
    return lambda test: test if is_isolated() else outside


def drivers():
    """The `bin` folder of an environment with Playwright and Selenium."""
    return python_env("ui-drivers", *PLAYWRIGHT, "selenium==4.51.0")


def geckodriver():
    return conda_env("geckodriver", "geckodriver=0.37.1") / "geckodriver"


def django():
    return python_env("ui-django", DJANGO)


def qt():
    """An environment with Qt, and with all else that examples/web-app needs."""
    debian_packages("libegl1", "libgl1", "libxkbfile1", "libxtst6", "libxkbcommon0", "libpcsclite1")
    return python_env(
        "ui-qt", "-e", str(ROOT), *(ROOT / "examples/web-app/requirements.txt").read_text().split()
    )


def tauri():
    """An environment with a real Tauri runtime, and with all else that examples/web-app/tauri needs."""
    debian_packages("libwebkit2gtk-4.1-0", "webkit2gtk-driver", "xvfb", "xdotool", "x11-utils")
    wanted = (ROOT / "examples/web-app/tauri/requirements.txt").read_text().split()
    return python_env("ui-tauri", "-e", str(ROOT), *wanted)


def web_apps():
    return npm_packages("ui-apps", "todomvc@0.1.1", "swagger-ui-dist@5.36.0")


def example_packages():
    wanted = json.loads((ROOT / "examples/web-app/package.json").read_text())["devDependencies"]
    return npm_packages("ui-example", *map("@".join, wanted.items()))


def linters():
    return npm_packages("ui-lint", "oxlint@1.16.0", "typescript@5.9.3")  # these run on Debian's Node 18


def notebook():
    versions = ("notebook==7.4.5", "jupyterlab==4.4.7", "jupyter-server==2.17.0", "ipykernel==6.30.1")
    return python_env("notebook", *versions)
