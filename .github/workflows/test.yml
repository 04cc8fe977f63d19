name: test
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        targets: [lint test, test-portable]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Debian packages the browsers that Ubuntu has only as snaps. The tests make namespaces and orphans.
    container:
      image: debian:12
      options: --init --privileged
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git make python3 procps net-tools
      - uses: actions/checkout@v5
      - run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: make ${{ matrix.targets }}
  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: pwsh # bash would put Git's POSIX tools first on Windows's PATH
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: astral-sh/setup-uv@v6
      - run: uv venv --seed .venv
      - run: uv pip install --compile-bytecode --requirement requirements-dev.txt --editable .
      - run: uv run --no-project python -m pytest -n auto
