PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
ACTIVE := VIRTUAL_ENV="$(CURDIR)/.venv" PATH="$(BIN):$$PATH"
# Where Python may not write bytecode, each of the many commands that tests start would compile Tiercel anew.
COMPILE := $(BIN)/python -m compileall -q src
NEED := sh devtools/need.sh

.PHONY: demo test test-real test-portable test-windows lint bench pins browser engines tools

demo: .venv/installed browser
	cd examples/datasette && $(ACTIVE) tiercel run

test: .venv/installed browser engines tools
	@$(COMPILE)
	$(ACTIVE) python -m pytest -n auto

test-real: .venv/installed browser engines tools
	@$(COMPILE)
	$(ACTIVE) python -m pytest tests/real

# Runs the code that macOS does: no guard, no subreaper, and a long TMPDIR behind a link.
test-portable: .venv/installed browser engines tools
	@$(COMPILE)
	TIERCEL_PORTABLE=1 $(ACTIVE) python -m pytest -n auto

test-windows: .venv/installed
	@$(COMPILE)
	$(ACTIVE) python -m devtools.wine_suite
	$(ACTIVE) python -m pytest tests/real/test_windows.py tests/real/test_wine_examples.py

lint: .venv/installed
	$(ACTIVE) ruff check .
	$(ACTIVE) ruff format --check .
	$(ACTIVE) mypy
	$(ACTIVE) mypy --platform win32
	$(ACTIVE) mypy --platform darwin
	$(ACTIVE) lint-imports --no-cache

bench: .venv/installed browser tools
	@$(COMPILE)
	$(ACTIVE) python -m benchmarks

pins: .venv/installed
	$(ACTIVE) uv pip compile --quiet --universal --no-header --no-annotate --no-python-downloads \
		--python-version 3.11 --group dev pyproject.toml --output-file requirements-dev.txt

.venv/installed: pyproject.toml requirements-dev.txt
	@$(PYTHON) -c "import ensurepip" 2>/dev/null || sh devtools/apt-install.sh python3-venv
	@echo "Installing Tiercel and its development tools into .venv"
	@test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	@.venv/bin/python -m pip install --quiet --requirement requirements-dev.txt --editable .
	@touch $@

browser: .venv/installed
	@$(ACTIVE) python -c "from tiercel.ui.cdp.chromium import find_chromium; find_chromium(None)" 2>/dev/null || { \
		echo "Chromium is missing, and will be installed now."; \
		sh devtools/apt-install.sh chromium-headless-shell fonts-dejavu-core; }

engines:
	@$(NEED) firefox-esr:firefox-esr WebKitWebDriver:webkit2gtk-driver Xvfb:xvfb

# The tests run real test runners and compile small programs.
tools:
	@$(NEED) git:git gcc:build-essential openssl:openssl perl:perl cargo:cargo node:nodejs npm:npm
