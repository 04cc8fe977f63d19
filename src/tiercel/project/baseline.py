"""The baseline of known failures, shared by every ready-made check.

It is a text file that users commit: one `SCOPE: CHECK ID => SYMPTOM` on each line, sorted, so that it merges
well. A line with no symptom, as all are in format 1, accepts any failure of its check.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

from msgspec import Struct, structs

from tiercel.core.errors import UsageError
from tiercel.core.fields import KNOWN, Field
from tiercel.core.files import read_text, rewrite_text, shown
from tiercel.core.formats import check_format
from tiercel.core.secrets import MASK, mask, mask_name
from tiercel.core.verdicts import Check, Verdict
from tiercel.process.platform.locks import locked
from tiercel.project.symptoms import matches, symptoms_of

Covers = Callable[[str], bool]
"""Whether a run got far enough to show that the check with this id no longer fails as it did."""

FILE_NAME = "tiercel-baseline.txt"
FORMAT = 2
ANY_SYMPTOM = Field("any_symptom", bool)
"""Of a known failure: its entry lists no symptom, and so accepts any."""
NEW_SYMPTOMS = Field("new_symptoms", list[str])
"""Of a check that has an entry: the symptoms that the entry does not list."""
_HEADINGS = {
    1: "# Known failures. Each line is a scope, a colon and a check's id; ' # ' starts a reason.",
    2: "# Known failures, as 'SCOPE: CHECK => SYMPTOM  # reason'. Any other symptom fails the check.",
}
_MOST_SHOWN = 10


class _Line(Struct, frozen=True):
    symptom: str
    times: int = 0
    """0 if the line does not say: then once, or with `**` any number of times."""
    reason: str = ""
    """All that follows the entry on its line."""
    comments: str = ""
    """The lines above it."""

    def text(self, scope: str, key: str) -> str:
        symptom = f" => {_escape(self.symptom)}" if self.symptom else ""
        times = f" ({self.times} time{'s' * (self.times > 1)})" if self.times else ""
        return f"{self.comments}{scope}: {_escape(key)}{symptom}{times}{self.reason}\n"


def _escape(text: str) -> str:
    return re.sub(r"(?<![^ ])(?=\\*(?:#|=>|\(\d+ times?\)$))", r"\\", text)


def _unescape(text: str) -> str:
    return re.sub(r"(?<![^ ])\\(?=\\*(?:#|=>|\(\d+ times?\)$))", "", text)


def _key(check_id: str) -> str:
    return " ".join(mask_name(check_id).split())


def _parse(line: str, comments: str, version: int) -> tuple[str, str, _Line]:
    """Its scope, its check's id, and the rest."""
    entry = re.split(r"\s#", line, maxsplit=1)[0].rstrip()
    reason = line[len(entry) :]
    scope, _, rest = " ".join(entry.split()).partition(":")
    if version == 1:
        return scope.strip(), rest.replace(" \\#", " #").strip(), _Line("", 0, reason, comments)
    key, _, symptom = (part.strip() for part in rest.partition(" =>"))
    counted = re.fullmatch(r"(.*) \((\d{1,12}) times?\)", symptom)
    symptom, times = (counted[1], int(counted[2])) if counted else (symptom, 0)
    return scope.strip(), _unescape(key), _Line(_unescape(symptom), times, reason, comments)


def _match(lines: Sequence[_Line], symptoms: Mapping[str, int]) -> tuple[dict[str, int], dict[str, int]]:
    """How often each line's symptom was seen, and what is left that no line accepts."""
    room = {line.symptom: line.times or (1 << 62 if "**" in line.symptom else 1) for line in lines}
    patterns = sorted((one for one in room if "*" in one), key=lambda one: ("**" in one, -len(one)))
    used: dict[str, int] = {}
    left = {}
    for symptom, times in sorted(symptoms.items(), key=lambda one: one[0] not in room):
        exact = [symptom] if symptom in room else []
        for excuse in chain(exact, (one for one in patterns if matches(one, symptom))):
            taken = min(times, room[excuse] - used.get(excuse, 0))
            used[excuse] = used.get(excuse, 0) + taken
            if not (times := times - taken):
                break
        else:
            left[symptom] = times
    return used, left


def _updated(lines: Sequence[_Line], symptoms: Mapping[str, int], *, prune: bool) -> list[_Line]:
    """A failing check's lines. The notes on those that go move to the first that stays."""
    if not symptoms:
        return list(lines) or [_Line("")]
    used, left = _match(lines, symptoms)
    kept, gone = {}, []
    for line in lines:
        seen = used.get(line.symptom, 0) + left.pop(line.symptom, 0)
        if not line.symptom or line.symptom in kept or (prune and not seen):
            gone.append(line)
        elif "**" in line.symptom and not line.times:
            kept[line.symptom] = line
        else:
            times = seen if prune else max(seen, line.times)
            kept[line.symptom] = structs.replace(line, times=_stated(line.symptom, times, line))
    kept |= {symptom: _Line(symptom, _stated(symptom, times)) for symptom, times in left.items()}
    first, *rest = (kept[symptom] for symptom in sorted(kept))
    reasons = dict.fromkeys(line.reason for line in (first, *gone))
    comments = "".join(line.comments for line in (*gone, first))
    return [structs.replace(first, reason="".join(reasons), comments=comments), *rest]


def _stated(symptom: str, times: int, line: _Line | None = None) -> int:
    """The count to write. A new line with `**` stands for what varies, and so has none."""
    if "**" in symptom:
        return times if line else 0
    return times if times > 1 else 0


class Baseline:
    """One scope's entries. A scope names a command and its subject, such as "cli mytool"."""

    def __init__(self, path: Path, scope: str) -> None:
        self.path = path
        self._scope = _key(scope).replace(":", "").replace(" #", " \\#")
        self._read()

    def _read(self) -> None:
        self._entries: dict[tuple[str, str], list[_Line]] = {}
        self._comments = ""
        lines = [line.strip() for line in read_text(self.path).split("\n")] if self.path.exists() else []
        declared = [found for line in lines if (found := re.fullmatch(r"format\s+([^\s:]+)(\s+#.*)?", line))]
        for found in declared:
            version = int(found[1]) if re.fullmatch(r"[0-9]{1,9}", found[1]) else found[1]
            check_format(version, FORMAT, shown(self.path))
        self._version = max((int(found[1]) for found in declared), default=0)
        ours = {"", *_HEADINGS.values(), *(found[0] for found in declared)}
        for number, line in enumerate(lines, 1):
            if line in ours:
                continue
            if line.startswith("#"):
                self._comments += f"{line}\n"
                continue
            scope, key, parsed = _parse(line, self._comments, self._version or 1)
            if not key:
                raise UsageError(
                    f'{shown(self.path)}: line {number} is not an entry such as "{self._scope}: CHECK ID".'
                )
            self._entries.setdefault((scope, key), []).append(parsed)
            self._comments = ""

    def excuses(self, check_id: str, symptoms: Mapping[str, int]) -> bool:
        """Whether this failure of the check is a known one."""
        lines = self._entries.get((self._scope, _key(check_id)), ())
        return bool(lines) and (any(not line.symptom for line in lines) or not _match(lines, symptoms)[1])

    def _rename_masked(self, checks: Sequence[Check]) -> None:
        """Format 1 has a bare mask wherever an id had a secret, or an ordinary word that was one."""
        masked = {at: lines for at, lines in self._entries.items() if MASK in at[1]}
        for check in checks if masked else ():
            old, new = ((self._scope, _key(name)) for name in (mask(check.id), check.id))
            if old != new and old in masked:
                self._entries.pop(old, None)
                self._entries.setdefault(new, masked[old])

    def _stale(self, checks: Sequence[Check], covers: Covers | None) -> tuple[set[str], Covers]:
        if covers is None:
            is_whole = bool(checks) and all(check.verdict is not Verdict.UNPROVEN for check in checks)
            passed = {_key(check.id) for check in checks if check.verdict is Verdict.PASSED}
            covers = (lambda _: True) if is_whole else passed.__contains__
        known = {key for scope, key in self._entries if scope == self._scope}
        known -= {_key(check.id) for check in checks if check.verdict is not Verdict.PASSED}
        return set(filter(covers, known)), covers

    def apply(self, checks: Iterable[Check], covers: Covers | None = None) -> list[Check]:
        """Make known failures advisory, and fail each stale entry.

        Without `covers`, a missing check makes its entry stale only if no other check is unproven.
        """
        checks = list(checks)
        if not self._entries:
            return checks
        self._rename_masked(checks)
        stale, where = self._stale(checks, covers)[0], shown(self.path)
        result = []
        for check in checks:
            if (key := _key(check.id)) in stale:
                message = f'Stale baseline entry: this now passes. Remove "{key}" from {where}.'
                check = structs.replace(check, verdict=Verdict.FAILED, advisory=False, message=message)
            elif check.verdict is Verdict.FAILED and (self._scope, key) in self._entries:
                check = self._judged(check, self._entries[self._scope, key])
            result.append(check)
        for key in sorted(stale - {_key(check.id) for check in checks}):
            message = f'Stale baseline entry: there is no such check. Remove "{key}" from {where}.'
            result.append(Check(key, Verdict.FAILED, message))
        return result

    def _judged(self, check: Check, lines: Sequence[_Line]) -> Check:
        symptoms, where = symptoms_of(check), shown(self.path)
        if self.excuses(check.id, symptoms):
            if symptoms and any(not line.symptom for line in lines):
                check = ANY_SYMPTOM.added(check, True)
            message = f"Known failure, listed in {where}. {check.message}"
            return KNOWN.added(structs.replace(check, advisory=True, message=message), True)
        new = [
            f"{symptom} ({symptoms[symptom]} times)" if symptoms[symptom] > 1 else symptom
            for symptom in _match(lines, symptoms)[1]
        ]
        listed = "; ".join(new[:_MOST_SHOWN]) + ("; ..." if new[_MOST_SHOWN:] else "")
        message = f"{check.message}\nThis is not the failure that {where} lists. New: {listed}"
        return NEW_SYMPTOMS.added(structs.replace(check, message=message), new)

    def update(self, checks: Sequence[Check], covers: Covers | None = None) -> None:
        """Accept today's failures, and drop the stale entries. Other scopes and all reasons are kept."""
        with locked(self.path):
            self._read()  # another run may have changed it
            self._refuse_another_kind_of_file()
            before = self._entries.copy()
            self._rename_masked(checks)
            stale, covers = self._stale(checks, covers)
            for key in stale:
                del self._entries[self._scope, key]
            failing: dict[str, dict[str, int]] = {}
            for check in (check for check in checks if check.verdict is Verdict.FAILED):
                if not check.advisory or (self._scope, _key(check.id)) in before:
                    failing.setdefault(_key(check.id), {}).update(symptoms_of(check))
            for key, symptoms in failing.items():
                lines = self._entries.get((self._scope, key), ())
                self._entries[self._scope, key] = _updated(lines, symptoms, prune=covers(key))
            if self._entries != before or not self.path.exists():
                body = "".join(line.text(*at) for at in sorted(self._entries) for line in self._entries[at])
                rewrite_text(self.path, f"{_HEADINGS[FORMAT]}\nformat {FORMAT}\n{body}{self._comments}")

    def _refuse_another_kind_of_file(self) -> None:
        """Any line with a colon reads as an entry, also one of JSON or YAML."""
        commands = {scope.partition(" ")[0] for scope, _ in self._entries}
        if not self._version and commands and self._scope.partition(" ")[0] not in commands:
            raise UsageError(
                f'{shown(self.path)}: has no line such as "format {FORMAT}", so it may not be a baseline, '
                "and is unchanged. Add that line, or give --baseline another file."
            )
