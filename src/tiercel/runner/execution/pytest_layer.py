"""What is particular to a `pytest =` layer: its command, and the journal that the plugin writes."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec import structs

from tiercel.config import Config
from tiercel.config.tables import Layer
from tiercel.core.errors import Unproven
from tiercel.core.formats import is_readable
from tiercel.core.verdicts import Check, LayerResult, Verdict, count
from tiercel.project import journal
from tiercel.runner.results import Reading
from tiercel.runner.results.collector import outside_tests
from tiercel.shell.placeholders import names_in

_MACHINERY = (
    r"[/\\](?:_pytest|pluggy|pytest|xdist|execnet|tiercel[/\\]plugin)[/\\]|<frozen |<string>|bin[/\\]pytest"
)
_INSTALL = 'Install Tiercel there, from its clone or git URL: "{python} -m pip install PATH_OR_URL".'
_LACKS = {
    "No module named pytest": ("pytest", _INSTALL),
    "arguments: --tiercel-|No module named 'tiercel'": ("Tiercel's pytest plugin", _INSTALL),
    "arguments: --(numprocesses|max-worker)": ("pytest-xdist", 'Run "{python} -m pip install pytest-xdist".'),
}


def services_inside(config: Config, layer: Layer) -> list[str]:
    """Those that pytest starts itself: each worker's own, and those that talk to the mock LLM server."""
    inside: list[str] = []
    for name in config.services_of(layer) if layer.pytest is not None else ():
        service = config.services[name]
        one_each = (layer.workers or layer.hosts) and service.run and not service.port
        if (
            (one_each and not (service.host and (layer.host or layer.hosts)))
            or "mock_llm.url" in names_in(service)
            or set(config.service_needs(name)) & set(inside)
        ):
            inside.append(name)
    return inside


def command(config: Config, layer: Layer, arguments: Sequence[str]) -> list[str]:
    """The layer's pytest command line, with placeholders still in it."""
    words = layer.pytest_words(config.root)
    if _names_tests(arguments):  # they replace the layer's paths; beside them they would narrow nothing
        while words and not words[0].startswith("-"):
            del words[0]
    ours = [
        "--tiercel-results={results}",
        *(f"--tiercel-service={name}" for name in services_inside(config, layer)),
    ]
    if layer.hosts:  # a worker that is lost with its host cannot be replaced
        ours += ["-p", "tiercel.plugin.remote_workers", "--max-worker-restart=0"]
    elif layer.workers and {"--pdb", "--trace"}.isdisjoint([*words, *arguments]):  # xdist refuses those
        ours.append(f"--numprocesses={layer.workers}")
    return ["{python}", "-m", "pytest", "--tb=short", *ours, *words]


def _names_tests(arguments: Sequence[str]) -> bool:
    return any(
        word.partition("::")[0].endswith(".py")
        and not word.startswith("-")
        and before not in ("--ignore", "--deselect")
        for before, word in pairwise(["", *arguments])
    )


def read(path: Path, python: str, output: str) -> tuple[Reading, journal.Entry]:
    """The journal's results and its last entry. Raises `Unproven` if pytest or a plugin is missing."""
    if not path.exists():
        for sign, (lack, fix) in _LACKS.items():
            if re.search(sign, output):
                raise Unproven(f"{lack} is missing from {python}\n{fix.format(python=python)}")
        return Reading([], found=False), journal.Entry()
    checks: list[Check] = []
    running: dict[str, None] = {}
    last = journal.Entry()
    decoder = msgspec.json.Decoder(journal.Entry)
    with path.open("rb") as file:
        for line in file:
            try:
                last = decoder.decode(line)
            except msgspec.DecodeError:  # a kill or a full disk cut it
                last = journal.Entry()
                break
            if last.format and not is_readable(last.format, journal.FORMAT):
                raise Unproven(
                    f"the Tiercel in {python} is newer than this one. Install the same version in both."
                )
            running |= {last.started: None} if last.started else {}
            running.pop(last.checks[0].id if last.checks else "", None)
            checks += (check if "::" in check.id else outside_tests(check) for check in last.checks[:1])
            checks += last.checks[1:]
    checks += [Check(test, Verdict.UNPROVEN, "pytest ended while this test was running.") for test in running]
    problem = "pytest did not finish" if last.not_run is None else ""
    if last.not_run and checks:
        problem = f"{count(last.not_run, 'selected test')} did not finish"
    return Reading(checks, found=True, problem=problem), last


def with_stacks(result: LayerResult, path: Path) -> LayerResult:
    """Add where pytest was when it had to be stopped, without the frames of pytest itself."""
    if result.verdict is Verdict.PASSED or not path.exists() or not path.stat().st_size:
        return result
    lines = path.read_text("utf-8", "replace").splitlines()
    stacks = "\n".join([line for line in lines if line and not re.search(_MACHINERY, line)][-40:])
    return structs.replace(result, reason=f"{result.reason}\nWhen it was stopped:\n{stacks}")
