"""`tiercel hub check`: a check for each link of each extension."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import structs

from tiercel.core.errors import Unproven, UsageError, suggest
from tiercel.core.files import shown
from tiercel.core.parallel import in_parallel
from tiercel.core.verdicts import Check, LayerResult, Leak, Verdict, count
from tiercel.hub.fetching import is_url
from tiercel.hub.home import Home
from tiercel.hub.index import Index, Listing, locate, parse_index, read_document
from tiercel.hub.install_chain import TIMEOUT, InstallChain, Limits
from tiercel.hub.links import Broken, Link, Result
from tiercel.hub.manifest import read_manifest
from tiercel.process import scratch
from tiercel.project.evidence import Evidence
from tiercel.project.symptoms import field, gist

TITLE = "hub"
_UNREACHED = "Not reached"
_SHOWN = 20
_AT_ONCE = 4
_TROUBLE = (Verdict.FAILED, Verdict.UNPROVEN)
_ApplyBaseline = Callable[[Sequence[Check], Callable[[str], bool]], list[Check]]


def check_hub(
    given: str,
    only: Sequence[str],
    limits: Limits,
    env: Mapping[str, str],
    evidence: Evidence,
    *,
    serial: bool,
) -> LayerResult:
    """Check an index, and install each of its extensions, or those in `only`."""
    location = locate(given)
    if not is_url(location) and not os.path.exists(location):
        raise UsageError(
            f"{shown(location)}: there is no such index. Give the path or the URL of an index.json."
        )
    try:
        document = read_document(location, limits.timeout or TIMEOUT)
        if not is_url(location) and isinstance(document, dict) and {"name", "contributes"} <= document.keys():
            return _lone_manifest(Path(location))
        index = parse_index(document, location)
    except (Broken, Unproven) as error:
        verdict = Verdict.FAILED if isinstance(error, Broken) else Verdict.UNPROVEN
        return _layer([_index_check(verdict, str(error))])
    for name in only:
        if name not in index.listings:
            raise UsageError(f'--only: the index has no extension "{name}". {suggest(name, index.listings)}')
    checks = [_judge_index(index)]
    notes: list[str] = []
    leaks: list[Leak] = []
    listings = [index.listings[name] for name in dict.fromkeys(only or index.listings)]
    jobs = [partial(_follow, listing, limits, env) for listing in listings]
    for chain, results in in_parallel(range(1 if serial else _AT_ONCE), jobs):
        checks += _checks_of(chain, results, evidence)
        notes += [f"warning: {chain.listing.name}: {warning}" for warning in chain.warnings]
        leaks += chain.leaks
    return _layer(checks, notes=tuple(notes), leaks=tuple(leaks))


def _follow(
    listing: Listing, limits: Limits, env: Mapping[str, str], _worker: int
) -> tuple[InstallChain, list[Result]]:
    # Each has a HOME of its own, so that what one installs cannot stand in for another.
    with scratch.folder() as folder:
        chain = InstallChain(listing, Home(folder, env), limits)
        return chain, chain.follow(tuple(Link)[1:])


def _index_check(verdict: Verdict, message: str, mistakes: Sequence[str] = ()) -> Check:
    symptoms = field(map(gist, mistakes or [message])) if verdict is Verdict.FAILED else {}
    return Check(Link.INDEX.value, verdict, message, extra={"link": Link.INDEX.value, **symptoms})


def _symptoms(link: Link, message: str) -> dict[str, dict[str, int]]:
    """A manifest's message has a line for each mistake, and an agent's for each broken rule."""
    first, *rest = message.split("\n")
    more = (one for one in rest if link is Link.MANIFEST or one.startswith("ACP-"))
    return field(map(gist, [first, *more]))


def _judge_index(index: Index) -> Check:
    if index.mistakes:
        more = [f"... and {len(index.mistakes) - _SHOWN} more."] if index.mistakes[_SHOWN:] else []
        unplaced = [one.partition(": ")[2] for one in index.mistakes]  # it may be named by path or by URL
        return _index_check(Verdict.FAILED, "\n".join([*index.mistakes[:_SHOWN], *more]), unplaced)
    if not index.listings:
        return _index_check(Verdict.UNPROVEN, "The index lists nothing, so there is nothing to install.")
    return _index_check(Verdict.PASSED, f"The index lists {count(len(index.listings), 'extension')}.")


def _lone_manifest(path: Path) -> LayerResult:
    extra: dict[str, object] = {"link": Link.MANIFEST.value}
    try:
        manifest, warnings = read_manifest(path)
    except Broken as error:
        extra |= _symptoms(Link.MANIFEST, str(error))
        return _layer([Check(Link.MANIFEST.value, Verdict.FAILED, str(error), extra=extra)])
    rest = 'This is a manifest, not an index. To check the install, give its folder to "tiercel hub serve".'
    title = f"{manifest.display_name} {manifest.version}."
    passed = Check(f"{manifest.name}:{Link.MANIFEST}", Verdict.PASSED, title, extra=extra)
    checks = [passed, _index_check(Verdict.UNPROVEN, rest)]
    return _layer(checks, notes=tuple(f"warning: {warning}" for warning in warnings))


def _checks_of(chain: InstallChain, results: list[Result], evidence: Evidence) -> list[Check]:
    name, last = chain.listing.name, results[-1]
    reached = {result.link: result for result in results}
    failed = last.verdict is Verdict.FAILED
    verdict, word = (Verdict.SKIPPED, "broken") if failed else (Verdict.UNPROVEN, "unproven")
    unreached = Result(last.link, verdict, f'{_UNREACHED}: the link "{last.link}" is {word}.')
    checks = []
    for link in tuple(Link)[1:]:
        result = reached.get(link, unreached)
        extra: dict[str, object] = {"extension": name, "link": link.value}
        paths: list[str] = []
        if result is last and last.verdict in _TROUBLE:
            extra |= _symptoms(link, last.message) if failed else {"would_run": chain.would_run()}
            if chain.last_client and link in (Link.HANDSHAKE, Link.PROMPT):
                paths = chain.last_client.save(evidence.child(name))
        check = Check(f"{name}:{link}", result.verdict, result.message, seconds=result.seconds, extra=extra)
        checks.append(structs.replace(check, evidence=tuple(paths)))
    return checks


def with_baseline(layer: LayerResult, only: Sequence[str], apply: _ApplyBaseline) -> LayerResult:
    """Apply the baseline.

    An entry for an extension that this index lacks is never stale: it may be another hub's.
    """
    whole = not only and layer.checks[0].verdict is Verdict.PASSED and layer.checks[0].id == Link.INDEX
    seen, unlisted = {check.id for check in layer.checks}, set()

    def covers(id: str) -> bool:
        if whole and id not in seen:
            unlisted.add(id)
        return id in seen

    checks = apply(layer.checks, covers)
    notes = [
        f"the baseline has {id}, which this index lacks; remove it if it has gone" for id in sorted(unlisted)
    ]
    return _layer(checks, (*layer.notes, *notes[:_SHOWN]), layer.leaks)


def _layer(checks: list[Check], notes: tuple[str, ...] = (), leaks: tuple[Leak, ...] = ()) -> LayerResult:
    layer = LayerResult.of(TITLE, checks, notes=notes, leaks=leaks)
    troubled = (check for check in checks if check.verdict in _TROUBLE and not check.advisory)
    first = next((check for check in troubled if check.verdict is layer.verdict), None)
    if first is None:
        return layer
    word = "broken" if first.verdict is Verdict.FAILED else "unproven"
    return structs.replace(
        layer, reason=f"the first {word} link is {first.id}", extra={f"first_{word}": first.id}
    )


def summary(layer: LayerResult) -> str:
    """A line for each step that was reached, for the terminal."""
    lines = []
    width = max(len(check.id) for check in layer.checks)
    for check in layer.checks:
        if not check.message.startswith(_UNREACHED):
            first, *rest = check.message.split("\n")
            rest += [f"Evidence: {shown(path)}" for path in check.evidence]
            lines.append(f"  {check.verdict:9} {check.id:{width}}  {first}")
            lines += [f"{'':14}{line}" for line in rest]
    return "\n".join(lines)
