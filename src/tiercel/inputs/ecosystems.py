"""What decides how each language's tools behave, beside the code that they are given."""

from functools import cache

from msgspec import Struct


class Ecosystem(Struct, frozen=True):
    """Each field is a list of names with spaces between them. A final "*" stands for any ending."""

    programs: str
    """A command that names one of these belongs to it."""
    runtime: str = ""
    """What those programs start in turn."""
    files: str = ""
    """Manifests and settings, in the folders where a command works and in those above them."""
    variables: str = ""
    home: str = ""
    """Files, under the user's HOME, that choose the version or the options."""


PYTHON = Ecosystem(
    "{python} python* pypy* py pytest py.test uv uvx poetry pdm hatch pipenv pip pip3 tox nox coverage mypy "
    "pyright ruff flake8 pylint black django-admin",
    files="pyproject.toml setup.cfg setup.py tox.ini pytest.ini .pytest.ini pytest.toml .pytest.toml "
    "noxfile.py conftest.py .coveragerc ruff.toml .ruff.toml mypy.ini .mypy.ini .flake8 .pylintrc "
    "pyrightconfig.json uv.toml hatch.toml Pipfile",
    variables="PYTEST_* PYTHON* COVERAGE_* HYPOTHESIS_* DJANGO_SETTINGS_MODULE TOXENV TOX_SKIP_ENV "
    "NOXSESSION UV_PYTHON UV_PROJECT_ENVIRONMENT PYENV_VERSION MYPYPATH",
    home=".pyenv/version",
)
NODE = Ecosystem(
    "node npm npx pnpm pnpx yarn bun bunx deno corepack jest vitest mocha playwright tsc tsx eslint turbo nx",
    runtime="node",
    files="package.json .npmrc .yarnrc* pnpm-workspace.yaml tsconfig* jsconfig.json .babelrc* "
    "babel.config.* jest.config.* vite.config.* vitest.config.* vitest.workspace.* .mocharc* "
    "playwright.config.* .nycrc* .c8rc* eslint.config.* .eslintrc* .prettierrc* biome.json* "
    "bunfig.toml deno.json* turbo.json nx.json",
    variables="NODE_OPTIONS NODE_ENV NODE_PATH BABEL_ENV TS_NODE_* JEST_* VITEST* VITE_* MOCHA_* "
    "PLAYWRIGHT_* PW_* NODENV_VERSION",
    home=".volta/tools/user/platform.json .nodenv/version",
)
RUST = Ecosystem(
    "cargo rustc cross",
    runtime="rustc",
    files="Cargo.toml .cargo/config.toml .cargo/config .config/nextest.toml clippy.toml .clippy.toml "
    "rustfmt.toml .rustfmt.toml",
    variables="RUSTFLAGS RUSTDOCFLAGS RUSTC* RUSTUP_TOOLCHAIN RUST_TEST_* RUST_MIN_STACK CARGO_BUILD_* "
    "CARGO_PROFILE_* CARGO_TARGET_* CARGO_ENCODED_* NEXTEST_* INSTA_* PROPTEST_*",
    home=".cargo/config.toml",
)
ECOSYSTEMS = (
    PYTHON,
    NODE,
    RUST,
    Ecosystem(
        "go gotestsum golangci-lint",
        runtime="go",
        files="vendor/modules.txt .golangci.*",
        variables="GOFLAGS GOOS GOARCH GOEXPERIMENT GOTOOLCHAIN GOWORK GODEBUG GOROOT GORACE CGO_*",
        home=".config/go/env",
    ),
    Ecosystem(
        "java mvn mvnw gradle gradlew",
        runtime="java",
        files="pom.xml .mvn/maven.config build.gradle* settings.gradle* gradle.properties "
        "gradle/libs.versions.toml gradle/wrapper/gradle-wrapper.properties",
        variables="JAVA_HOME JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS CLASSPATH MAVEN_OPTS MAVEN_ARGS GRADLE_OPTS",
    ),
    Ecosystem(
        "ruby bundle rake rspec rails",
        runtime="ruby",
        files="Gemfile Rakefile .rspec .bundle/config",
        variables="RUBYOPT RUBYLIB BUNDLE_* SPEC_OPTS TESTOPTS RAILS_ENV RBENV_VERSION",
        home=".rbenv/version .rspec",
    ),
    Ecosystem("php composer phpunit", "php", "composer.json phpunit.xml* vendor/composer/installed.json"),
    Ecosystem("dotnet", files="global.json Directory.* nuget.config", variables="VSTEST_*"),
    Ecosystem(
        "cmake ctest meson ninja cc c++ gcc g++ clang clang++",
        runtime="cc",
        files="CMakeLists.txt CMakePresets.json CMakeUserPresets.json meson.build",
        variables="CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CTEST_* GTEST_* ASAN_OPTIONS",
    ),
)
EVERY_LAYER = Ecosystem(
    "",
    files="uv.lock poetry.lock pdm.lock Pipfile.lock pylock.* requirements* constraints* pixi.lock "
    "conda-lock.yml environment.yml package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml "
    "bun.lock* deno.lock Cargo.lock go.mod go.sum go.work* Gemfile.lock composer.lock gradle.lockfile "
    "packages.lock.json mix.lock pubspec.lock Package.resolved conan.lock flake.lock .python-version "
    ".nvmrc .node-version .ruby-version rust-toolchain* .tool-versions mise.toml .mise.toml .env "
    ".env.*",
    variables="CI TZ LC_ALL LD_PRELOAD LD_LIBRARY_PATH DYLD_INSERT_LIBRARIES DYLD_LIBRARY_PATH BASH_ENV",
    home=".tool-versions .config/mise/config.toml",
)
NOT_STEERING = {
    # They differ between a terminal, an editor and a git hook. What PATH leads to is counted instead.
    *("PATH", "PWD", "OLDPWD", "SHLVL", "_", "TERM", "COLUMNS", "LINES", "TMPDIR", "TEMP", "TMP"),
    *("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTHONSTARTUP", "PYTHON_BASIC_REPL", "PYTHON_COLORS"),
    *("PYTEST_CURRENT_TEST", "PYTEST_VERSION", "PYTEST_XDIST_WORKER", "PYTEST_XDIST_TESTRUNUID"),
}


def select(names: list[str], wanted: str) -> list[str]:
    """Those of the names that a field lists."""
    whole, starts = _parsed(wanted)
    return [name for name in names if name in whole or name.startswith(starts)]


@cache
def _parsed(wanted: str) -> tuple[set[str], tuple[str, ...]]:
    words = wanted.split()
    return set(words), tuple(word[:-1] for word in words if word[-1] == "*")
