"""One test's healer. A wait calls it before it begins, and again if it times out."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from tiercel.config.healing import Healing
from tiercel.core.files import shown
from tiercel.project import journal
from tiercel.ui.automation.queries import Origin
from tiercel.ui.automation.waiter import Place, Waiter
from tiercel.ui.errors import UiError
from tiercel.ui.healing import decision, memories, patching, scoring, spelling
from tiercel.ui.healing.decision import Judge, Refusal
from tiercel.ui.healing.elements import likeness
from tiercel.ui.healing.heals import Finding, Heal
from tiercel.ui.healing.memories import Entry, Key
from tiercel.ui.healing.probe import Probe
from tiercel.ui.healing.scoring import Memory

__tracebackhide__ = True

Findings = dict[str, dict[Key, Finding]]
"""By the selector as the test wrote it. They are shared between tests."""

_GLANCE, _LOOK = 0.05, 0.5
"""Seconds that each attempt waits for the selector: if there is a finding to try too, and if not."""


def _origins(waiter: Waiter) -> list[Origin]:
    paths = (*waiter.query.frames, waiter.query.steps)
    return [step.origin for path in paths for step in path if step.origin]


class Healer:
    """Repairs selectors that match nothing, and reports each heal."""

    def __init__(
        self,
        settings: Healing,
        root: Path,
        findings: Findings,
        *,
        remembered: Callable[[], Mapping[Key, Memory]] | None = None,
        judge: Judge | None = None,
        report: Callable[[Heal], None],
    ) -> None:
        self._root, self._findings, self._report = root, findings, report
        self._remembered = remembered if settings.memory else None
        self._judge = judge if settings.judge else None
        self.sightings: list[Entry] = []
        self.keys: set[Key] = set()
        """The keys of the memories that this test uses."""
        self._present: set[Key] = set()
        self._as_written: set[str] = set()
        """The selectors of earlier waits that ended in time, and so found their elements."""
        self._waiting: Waiter | None = None
        self._counted: dict[Origin, None] = {}
        """The selectors of counts and checks of absence, which never heal."""
        self._respellings: dict[str, Finding] = {}
        self._named: set[Finding] = set()
        """This test's findings that stay valid even if their element's text changes."""
        self._pictures: dict[Finding, str | None] = {}
        self._reported: set[Heal] = set()

    def prepare(self, waiter: Waiter) -> None:
        """Record each described element before the action changes it, and reuse earlier findings."""
        if self._waiting and self._waiting is not waiter:
            self._as_written.update(one.selector for one in _origins(self._waiting))
        self._waiting = waiter
        if not any(one.description or one.selector in self._findings for one in _origins(waiter)):
            return
        for probe in Probe.all_of(waiter):
            if (is_known := probe.origin.selector in self._findings) or probe.origin.description:
                seconds = 0.0
                while not self._is_settled(probe, waiter, seconds):
                    if waiter.deadline.expired:
                        return
                    seconds = min(_GLANCE if is_known else _LOOK, waiter.deadline.remaining)

    def note_count(self, waiter: Waiter) -> None:
        """A count or a check of absence proves nothing if this test finds its selector respelled."""
        self._counted |= dict.fromkeys(_origins(waiter))
        self._tell_of_misses()

    def _tell_of_misses(self) -> None:
        for origin in self._counted if self._respellings else ():
            if finding := self._respellings.get(origin.selector):
                self._tell(origin, finding, was_missed=True)

    def _is_settled(self, probe: Probe, waiter: Waiter, seconds: float) -> bool:
        if not (place := probe.place()):
            # An outer frame's selector may be the broken one, which the deadline will show.
            return False
        key = probe.key(place)
        if key in self._present:
            return True
        wanted = bool(key.description and self._remembered)
        count, elements = probe.look(place, around=wanted, seconds=seconds)
        if not count:
            return self._reuse(probe, place, key, waiter)
        if key.description:
            self._present.add(key)
        if wanted and elements:
            self.keys.add(key)
            self.sightings.append(Entry(key, scoring.remember(elements[0], elements[1:])))
        return True

    def _reuse(self, probe: Probe, place: Place, key: Key, waiter: Waiter) -> bool:
        """Use an earlier finding instead of waiting, if it still holds on the current page."""
        for finding in self._findings.get(probe.origin.selector, {}).values():
            if (finding.key.selector, finding.key.description) != probe.name:
                continue
            if self._holds(finding, probe, place, key):
                self._use(probe, finding, waiter)
                return True
        return False

    def _holds(self, finding: Finding, probe: Probe, place: Place, key: Key) -> bool:
        if not finding.element:
            return self._respelt(probe, place, key) == finding.new
        if not probe.parts or (finding.key, finding.kept) != (key, probe.parts.kept):
            return False
        if not (found := probe.look(place, finding.new)[1]):
            return False
        if finding in self._named:
            return True
        if finding.how == "judge":
            return bool(self._judge) and likeness(finding.element, found[0]).substance == 1
        # Any other selector may now match a neighbor, so the decision is made again.
        again = self._find(probe, place, key, None)
        if isinstance(again, Refusal) or again.new != finding.new:
            return False
        if again in self._named:
            self._named.add(finding)
        return True

    def heal(self, waiter: Waiter) -> bool:
        """Heal the first selector that finds nothing, or tell the waiter why not."""
        self._waiting = None
        with suppress(UiError):  # the wait's own failure matters more
            for probe in Probe.all_of(waiter):
                if not (place := probe.place()):
                    break
                if not probe.look(place)[0]:
                    return self._heal(probe, place, waiter)
        return False

    def _heal(self, probe: Probe, place: Place, waiter: Waiter) -> bool:
        key, selector = probe.key(place), probe.origin.selector
        found: Finding | Refusal
        if key in self._present or (not key.description and selector in self._as_written):
            found = Refusal(why="it was there earlier in this test")
        elif new := self._respelt(probe, place, key):
            found = Finding(key, new, "spelling")
        elif key.description and not probe.is_one_of_many:
            found = self._find(probe, place, key, self._judge)
        else:
            found = Refusal(tuple(f"#{id}" for id in spelling.nearest(selector, probe.ids(place))))
        if isinstance(found, Refusal):
            if found.why:
                waiter.notes = [f"{selector} was not healed: {found.why}"]
            elif found.nearest:
                heading = f"{selector} was not healed. The nearest candidates are:"
                waiter.notes = [heading, *(f"  {line}" for line in found.nearest)]
            return False
        self._findings.setdefault(selector, {})[key] = found
        self._use(probe, found, waiter)
        return True

    def _memory(self, key: Key) -> Memory | None:
        if not (key.description and self._remembered):
            return None
        self.keys.add(key)
        return memories.recall(self._remembered(), key)

    def _respelt(self, probe: Probe, place: Place, key: Key) -> str | None:
        selector = probe.origin.selector
        if not probe.is_css or selector in self._as_written or not spelling.ids_in(selector):
            return None
        if not (new := spelling.respelt(selector, probe.ids(place))):
            return None
        memory = self._memory(key)
        count, found = probe.look(place, new)
        if memory and (
            any(one.id in spelling.ids_in(new) for one in memory.look_alikes)
            or any(one.kind != memory.element.kind for one in found)
        ):
            return None
        return new if count else None

    def _find(self, probe: Probe, place: Place, key: Key, judge: Judge | None) -> Finding | Refusal:
        if not (parts := probe.parts):
            return Refusal(why="it has no id or test id to replace, and the rest must still match")
        wanted = parts.kept
        if parts.identity and probe.look(place, parts.identity)[0]:
            wanted = parts.around + parts.identity + parts.after
            if not probe.look(place, wanted)[0]:
                return Refusal(why=f"{parts.identity} is there, but does not match the rest of the selector")
        if (page := probe.candidates(place)) is None:
            return Refusal(("too many to compare. Find a container first, and look inside it",))
        allowed = probe.fitting(place, wanted)
        memory = self._memory(key)
        choice = decision.choose(key.description, probe.origin.selector, memory, page, allowed, judge)
        if isinstance(choice, Refusal):
            return choice
        if not (selector := probe.selector_of(place, choice.index, parts)):
            return Refusal((f"{page[choice.index]}: no selector finds it alone",))
        finding = Finding(key, selector[0], choice.how, page[choice.index], parts.kept)
        if selector[1]:
            self._named.add(finding)
        return finding

    def _use(self, probe: Probe, finding: Finding, waiter: Waiter) -> None:
        journal.note_heal()
        if finding not in self._pictures:
            picture = probe.picture(finding.new)
            path = picture and waiter.window.test.evidence.write_bytes("healed.png", picture)
            self._pictures[finding] = str(path) if path else None
        self._tell(probe.origin, finding)
        if finding.how == "spelling":
            self._respellings[probe.origin.selector] = finding
            self._tell_of_misses()
        probe.replace(finding.new)
        waiter.notes = [f"{probe.origin.selector} had healed to {finding.new}"]

    def _tell(self, origin: Origin, finding: Finding, *, was_missed: bool = False) -> None:
        file = Path(origin.file).absolute()
        name = file.relative_to(self._root).as_posix() if file.is_relative_to(self._root) else shown(file)
        picture, source = self._pictures[finding], patching.checksum_of(origin.file, origin.line)
        old, line = origin.selector, origin.line
        heal = Heal(old, finding.new, name, line, picture, finding.how, finding, source, was_missed)
        if heal not in self._reported:
            self._reported.add(heal)
            self._report(heal)
