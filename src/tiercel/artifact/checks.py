"""The checks of one `[artifact.NAME]`. Their ids are `KIND:NAME`, and then the string if there is one."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial

from tiercel.artifact.search import Search
from tiercel.config import Config
from tiercel.config.artifact import Deployed, Version
from tiercel.core import http
from tiercel.core.errors import Unproven
from tiercel.core.files import sha256_of
from tiercel.core.globs import fixed_start
from tiercel.core.verdicts import Check, Verdict
from tiercel.hosts import open_place
from tiercel.process import environment
from tiercel.process.supervised import capture
from tiercel.project import journal
from tiercel.project.listing import files_on_disk
from tiercel.project.symptoms import field, stable
from tiercel.project.tree import Tree
from tiercel.shell.commands import to_argv
from tiercel.shell.placeholders import Values, fill, names_in

BRIDGE_MARK = "__tiercel"
"""The debug bridge's global name, which no minifier changes."""
_Problem = tuple[str, str]
"""A symptom and a message."""


def check_artifact(config: Config, name: str, values: Values) -> list[Check]:
    """Run every check that `[artifact.NAME]` asks for."""
    table = config.artifacts[name]
    journal.note_artifact(name)
    matches = files_on_disk(config.root, table.path, caches=True)
    files = [file for file in matches if (config.root / file).is_file()]
    if not files:
        return [Check(f"exists:{name}", Verdict.UNPROVEN, f"{table.path} does not exist. Build it first.")]
    path = config.root / (table.path if (config.root / table.path).is_dir() else files[0])
    built = _Built(config, name, files, {**values, "path": str(path)})
    facts = {"files": len(files), "sha256": built.sha256}
    checks = [Check(f"exists:{name}", Verdict.PASSED, extra=facts), *built.string_checks(matches)]
    asked: dict[str, Callable[[], _Problem | None]] = {}
    if table.sources:
        asked["fresh"] = built.why_stale
    if table.version:
        version = table.version if isinstance(table.version, Version) else Version(table.version)
        asked["version"] = partial(built.why_wrong_version, version)
    if table.deployed:
        asked["deployed"] = partial(built.why_deployment_differs, table.deployed)
    for kind, question in asked.items():
        try:
            if problem := question():
                checks.append(Check(f"{kind}:{name}", Verdict.FAILED, problem[1], extra=field(problem[:1])))
            else:
                checks.append(Check(f"{kind}:{name}", Verdict.PASSED))
        except Unproven as error:
            checks.append(Check(f"{kind}:{name}", Verdict.UNPROVEN, str(error)))
    return checks


def _places(counts: Mapping[str, int], given: str) -> Counter[str]:
    """The files that have a text, without the hashes and versions that builds put in names below `given`."""
    places: Counter[str] = Counter()
    for file, times in counts.items():
        start = given if f"{file}/".startswith(f"{given}/") else ""
        places[stable(f"in {start}" + "/".join(map(_lasting, file[len(start) :].split("/"))))] += times
    return places


def _lasting(name: str) -> str:
    stem, ending = re.findall(r"(?s)^(.*?)((?:\.[a-z]{2,4})?\.[a-z]{1,5}|)$", name)[0]
    if re.fullmatch(r"[^\W\dA-Z]*", stem) and not re.fullmatch(r"[a-f]{7,}", stem):
        return name
    word = re.match(r"[^\W\dA-Z]{3,}[-.]", stem)
    return f"{word[0] if word else ''}*{ending}"


class _Built:
    def __init__(self, config: Config, name: str, files: list[str], values: Values) -> None:
        self._config = config
        self._name = name
        self._table = config.artifacts[name]
        self._files = files
        self._values = values
        self.sha256 = sha256_of(config.root / files[0]) if len(files) == 1 else ""

    def _blind_spots(self, matches: list[str]) -> Iterator[str]:
        root = self._config.root
        whole = (root / fixed_start(self._table.path)).resolve()
        for link in sorted(set(matches).difference(self._files)):
            if (root / link).is_dir() and not (root / link).resolve().is_relative_to(whole):
                yield f"{link} is a link to a folder outside it. Copy that in, or make it an artifact too."
        if not any((root / file).stat().st_size for file in self._files):
            yield f"{self._table.path} is empty. Build it again."

    def string_checks(self, matches: list[str]) -> Iterator[Check]:
        table, name = self._table, self._name
        wanted = {text: fill(text, self._values) for text in table.contains}
        banned = {text: fill(text, self._values) for text in table.lacks}
        if table.lacks_bridge:
            banned |= {mark: mark for mark in (BRIDGE_MARK, self._config.ui.bridge)}
        search = Search(wanted.values(), counted=banned.values())
        for file in self._files if wanted or banned else ():
            search.look_in(self._config.root / file, file)
        packed = (f"{place}. Check what is inside it, before it is packed." for place in search.unread)
        unread = next(packed, "") or next(self._blind_spots(matches), "")
        for kind, texts in (("contains", wanted), ("lacks", banned)):
            for written, text in texts.items():
                check_id, place = f"{kind}:{name}:{written}", search.found.get(text)
                if unread and not place:
                    yield Check(check_id, Verdict.UNPROVEN, f'"{text}" was not seen, but {unread}')
                elif bool(place) == (kind == "contains"):
                    yield Check(check_id, Verdict.PASSED)
                elif place:
                    extra = field(_places(search.counts[text], fixed_start(table.path).rstrip("/")))
                    yield Check(check_id, Verdict.FAILED, f'{place} has "{text}".', extra=extra)
                else:
                    yield Check(check_id, Verdict.FAILED, f'{table.path} does not have "{text}".')

    def why_stale(self) -> _Problem | None:
        sources, unmatched = Tree(self._config).matching(self._table.sources)
        if unmatched or not sources:
            raise Unproven(f'The source "{(unmatched or self._table.sources)[0]}" matches no file.')

        def modified(file: str) -> int:
            return os.stat(self._config.root / file).st_mtime_ns

        # Builds copy some files with their old times, so the newest one tells when it was built.
        built = max(self._files, key=modified)
        edited = max(sources.keys() - set(self._files), key=modified, default=built)
        if modified(edited) <= modified(built):
            return None
        return "is older than a source", f"{built} is older than {edited}. Build it again."

    def why_wrong_version(self, version: Version) -> _Problem | None:
        path = self._table.path
        is_folder = (self._config.root / path).is_dir()
        is_vague = len(self._files) > 1 and "path" in names_in(version.run)
        if version.run == Version("any").run if is_folder else is_vague:
            raise Unproven(
                f"{path} is not one program. Say what prints its version: "
                'version = { run = "...", equals = "..." }'
            )
        expected = fill(version.equals, self._values)
        argv = to_argv(version.run, self._values, strict=True)
        ended, output = capture(argv, cwd=self._config.root, env=environment.inherited())
        if ended.code:
            return f"fails with {ended}", f"Asked for its version, {self._table.path} gave {ended}:\n{output}"
        if re.search(rf"(?<![\w.])v?{re.escape(expected)}(?![\w+-]|\.\w)", output):
            return None
        symptom = "reports another version" if re.search(r"\d", output) else "reports no version"
        return symptom, f'{path} reports "{output[-200:]}", but "{expected}" was expected. Build it again.'

    def why_deployment_differs(self, deployed: Deployed) -> _Problem | None:
        journal.note_live()
        if len(self._files) > 1:
            raise Unproven(f'"deployed" compares one file, and {self._table.path} has {len(self._files)}.')
        file, ours = self._files[0], self.sha256
        if deployed.url:
            where = fill(deployed.url, self._values)
            theirs = self._served_hash(where)
        else:
            path = fill(deployed.path or "", self._values)
            where = f"{deployed.host}:{path}" if deployed.host else path
            with closing(open_place(self._config, deployed.host)) as place:
                theirs = place.sha256(path)
        if theirs == ours:
            return None
        found = f"has the SHA-256 {theirs[:12]}" if theirs else "does not exist"
        symptom = "differs" if theirs else "is missing"
        return symptom, f"{where} {found}, and {file} has {ours[:12]}. Deploy it again."

    def _served_hash(self, url: str) -> str | None:
        import httpx2

        named = [self._config.services[name] for name in self._config.services_named_in(self._table.deployed)]
        ca = next((str(self._config.root / service.ca) for service in named if service.ca), "")
        digest = hashlib.sha256()
        try:
            with (
                http.client(url, ca=ca, insecure=any(service.insecure for service in named)) as client,
                client.stream("GET", url, follow_redirects=True) as answer,
            ):
                if answer.status_code == 404:
                    return None
                for block in answer.raise_for_status().iter_bytes():
                    digest.update(block)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Unproven(f"Could not fetch {url}: {str(error).partition(chr(10))[0]}") from None
        return digest.hexdigest()
