"""The layer for a package's @playwright/test suite, and whether its browsers are installed."""

import glob
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from tiercel.config.tables import Layer
from tiercel.core.files import shown
from tiercel.core.verdicts import Check, Verdict
from tiercel.setup.folders import Folder
from tiercel.setup.node_scripts import LAUNCHER, call, copy_with_flags, reporting
from tiercel.setup.proposal import Proposal

CONFIGS = tuple(f"playwright.config.{suffix}" for suffix in ("ts", "js", "mts", "mjs", "cts", "cjs"))
PACKAGE = "@playwright/test"
_SPECS = ("*.spec.*", "*.test.*")
_RUNS_IT = re.compile(r"(?<![\w-])playwright(?:\.js|(?:/test)?/cli\.js)? (?:-- )?test(?![\w:-])")
_BY_PREFERENCE = ("test", "test:e2e", "e2e", "test:playwright", "playwright", "test:integration")
_NOT_A_CHECK = re.compile(
    r"(?<!\S)(?:-u|--(?:ui|debug|headed|list|update-snapshots|last-failed|only-changed|shard))(?![^ =])"
    r"|PWDEBUG|show-report"
)
_FOR_A_PERSON = re.compile(
    r"\s*(?:;|&&|\|\|)[\w ]*playwright show-report[^;&|]*| --(?:ui|debug|headed)(?![^ ;&])"
)
_ELSEWHERE = re.compile(r"(?i)prod|stag(?:e|ing)|live|remote|docker")
_CACHES = {"darwin": "~/Library/Caches", "win32": "~/AppData/Local"}


def _text(name: str, scripts: Mapping[str, str]) -> str:
    """The script and those that it calls, in any way."""
    return "\n".join(scripts[one] for one in _reached([name], lambda one: _called_by(one, scripts)))


def _called_by(name: str, scripts: Mapping[str, str]) -> Iterator[str]:
    called = re.findall(r"\b(?:npm|pnpm|yarn|bun)(?: run| -s| --silent)* ([\w:.-]+)", scripts[name])
    if re.search(r"\b(run-[sp]|npm-run-all|concurrently|start-(server-and-)?test)\b", scripts[name]):
        called += re.findall(r"[\w:.*-]+", scripts[name].replace("npm:", ""))[1:]
    for pattern in called:
        candidates = scripts if "*" in pattern else scripts.keys() & {pattern}
        yield from (other for other in candidates if fnmatchcase(other, pattern))


def _reached(names: list[str], following: Callable[[str], Iterable[str]]) -> list[str]:
    seen = set(names)
    for name in names:
        names += (new := [one for one in dict.fromkeys(following(name)) if one not in seen])
        seen.update(new)
    return names


def scripts_that_run_it(scripts: Mapping[str, str]) -> set[str]:
    """Those that start `playwright test`, themselves or through another."""
    callers: dict[str, list[str]] = {name: [] for name in scripts}
    for name in scripts:
        for called in _called_by(name, scripts):
            callers[called].append(name)
    return set(_reached([name for name in scripts if _RUNS_IT.search(scripts[name])], callers.__getitem__))


def needs_a_person(name: str, scripts: Mapping[str, str]) -> bool:
    """Whether it opens a window or a report, or is for work on the tests, as `--update-snapshots` is."""
    own = (one for one in (f"pre{name}", name, f"post{name}") if one in scripts)
    return any(_NOT_A_CHECK.search(_text(one, scripts)) for one in own)


def owns(folder: Folder) -> bool:
    """Whether the folder has test files, all of which are Playwright's."""
    names = [path.name for pattern in _SPECS for path in folder.path.glob(pattern) if path.is_file()]
    return bool(names) and all(PACKAGE in folder.text(glob.escape(name)) for name in names)


def proposal(folder: Folder, manager: str, scripts: Mapping[str, str], *, depends: bool) -> Proposal | None:
    """`depends` says that the package has it as a dependency."""
    running = scripts_that_run_it(scripts)
    hooks = {f"{when}{name}" for name in scripts for when in ("pre", "post")}
    names = [name for name in scripts if name in running and not (name in hooks or _ELSEWHERE.search(name))]
    order = {name: at for at, name in enumerate(_BY_PREFERENCE)}
    names.sort(key=lambda name: (order.get(name, len(order)), len(_text(name, scripts))))
    lines = ((name, _command(manager, name, scripts)) for name in names)
    name, line = next(((name, line) for name, line in lines if line), ("", ""))
    if not line and not (folder.has(*CONFIGS) or (depends and _has_specs(folder))):
        return None
    text = _text(name, scripts) if name else ""
    config = re.search(r"(?<!\S)(?:-c|--config)[= ]([\w./-]+)", _RUNS_IT.split(text)[-1])
    layer = Layer(
        line or f"{LAUNCHER} playwright test",
        results="playwright",
        cwd=folder.name or None,
        outputs=_outputs(folder, text, folder.text(*([f"./{config[1]}"] if config else CONFIGS))),
    )
    return Proposal("js", layer, "unit" if name == "test" else "e2e")


def _command(manager: str, name: str, scripts: Mapping[str, str]) -> str:
    """Empty if the script waits for a person, or proves nothing."""
    if not needs_a_person(name, scripts):
        line, results = reporting(manager, name, scripts)
        return line if results == "playwright" and "{args}" not in line else call(manager, name)
    unattended = {key: _FOR_A_PERSON.sub("", line) for key, line in scripts.items()}
    unattended = {key: line for key, line in unattended.items() if "show-report" not in line}
    if name not in unattended or needs_a_person(name, unattended):
        return ""
    return copy_with_flags(manager, name, unattended) or ""


def _has_specs(folder: Folder) -> bool:
    places = folder.walk(stop_at=("package.json", *CONFIGS))
    return any(PACKAGE in place.text(*_SPECS) for place in places)


def _outputs(folder: Folder, script: str, config: str) -> tuple[str, ...]:
    """An output that does not appear leaves the layer unproven, so only those that always do are declared."""
    config = re.sub(r"(?ms)^\s*(?://[^\n]*|/\*.*?\*/)", "", config)

    def literal(key: str, text: str) -> list[str]:
        return re.findall(rf"""\b{key}\s*:\s*["'`](?:\./)?(\w[\w./-]*?)/?["'`]""", text)

    results = re.findall(r"--output[= ](?:\./)?(\w[\w./-]*)", script) or literal("outputDir", config)
    places = [f"{name}/" for name in results or ["test-results"] * ("outputDir" not in config)]
    chosen = re.search(r"--reporter[= ](\S+)", script) or re.search(
        r"""\breporter\s*:\s*(["']\w+["']|\[(?:[^\[\]?&]|\[[^\[\]?&]*\])*\])""", config
    )
    if chosen and re.search(r"\bhtml\b", chosen[1]):
        default = ["playwright-report"] * ("outputFolder" not in chosen[1])
        places += [f"{name}/" for name in literal("outputFolder", chosen[1]) or default]
    return folder.outputs(*places, *literal("outputFile", chosen[1] if chosen else ""))


def requirements(title: str, cwd: Path, env: Mapping[str, str]) -> list[Check]:
    """What `doctor` says of the package and its browsers. A suite may need no browser, so that is advice."""
    modules = [place / "node_modules" for place in (cwd, *cwd.parents)]
    found = [path for one in modules for name in (PACKAGE, "playwright") if (path := one / name).is_dir()]
    if not found:
        fix = f'Run "npm install --save-dev {PACKAGE}" in the folder "{shown(cwd)}".'
        is_zipped = any((one.parent / ".pnp.cjs").exists() for one in modules)
        return [] if is_zipped else [Check(f"{title}::{PACKAGE}", Verdict.FAILED, f"Not installed. {fix}")]
    config = re.sub(r"(?m)^\s*//.*", "", Folder(cwd).text(*CONFIGS))
    if (
        re.search(r"executablePath|channel|connectOptions", config)
        or env.get("PLAYWRIGHT_BROWSERS_PATH") == "0"
    ):
        return []
    cache = Path(_CACHES.get(sys.platform) or env.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    folder = Path(env.get("PLAYWRIGHT_BROWSERS_PATH") or cache / "ms-playwright")
    revisions: dict[str, str] = {}
    with suppress(OSError, ValueError, LookupError, TypeError, StopIteration):
        lists = (one / "playwright-core/browsers.json" for one in Path(os.path.realpath(found[0])).parents)
        browsers = json.loads(next(filter(Path.is_file, lists)).read_bytes())["browsers"]
        revisions = {one["name"]: one["revision"] for one in browsers if "revisionOverrides" not in one}
    signs = {"chromium": "chrom|pixel|galaxy", "firefox": "firefox", "webkit": "webkit|safari|iphone|ipad"}
    wanted = [name for name, sign in signs.items() if re.search(f"(?i){sign}", config)] or ["chromium"]
    if missing := [name for name in wanted if not any(folder.glob(f"{name}*-{revisions.get(name, '*')}"))]:
        message = (
            f'Not in {shown(folder)}: {", ".join(missing)}. Run "npx playwright install {" ".join(missing)}".'
        )
        return [Check(f"{title}::browsers", Verdict.FAILED, message, advisory=True)]
    return [Check(f"{title}::browsers", Verdict.PASSED, ", ".join(wanted))]
