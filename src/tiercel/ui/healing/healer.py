"""One test's healer. A wait calls it before it begins, and again if its deadline comes."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from tiercel.config.healing import Healing
from tiercel.core.files import shown
from tiercel.project import journal
from tiercel.ui.errors import UiError
from tiercel.ui.healing import choosing, memories, patching, scoring, spelling
from tiercel.ui.healing.choosing import Judge, Refusal
from tiercel.ui.healing.elements import likeness
from tiercel.ui.healing.heals import Finding, Heal
from tiercel.ui.healing.memories import Entry, Key
from tiercel.ui.healing.scoring import Memory
from tiercel.ui.healing.site import Site
from tiercel.ui.steps import Origin
from tiercel.ui.waiter import Place, Waiter

__tracebackhide__ = True

Findings = dict[str, dict[Key, Finding]]
"""By the selector as the test has it. They outlast a test."""

_GLANCE, _LOOK = 0.05, 0.5
"""How long the page waits for the selector at a time: with a finding to try as well, and without."""


def _origins(waiter: Waiter) -> list[Origin]:
    return [
        step.origin for path in (*waiter.query.frames, waiter.query.steps) for step in path if step.origin
    ]


class Healer:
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
        """Of the memories that this test has a use for."""
        self._present: set[Key] = set()
        self._as_written: set[str] = set()
        """The selectors of earlier waits that ended in time, and so found their elements."""
        self._waiting: Waiter | None = None
        self._counted: dict[Origin, None] = {}
        """The selectors of counts and checks of absence, which never heal."""
        self._respellings: dict[str, Finding] = {}
        self._named: set[Finding] = set()
        """This test's findings that hold whatever their element comes to say."""
        self._pictures: dict[Finding, str | None] = {}
        self._reported: set[Heal] = set()

    def prepare(self, waiter: Waiter) -> None:
        """Take note of each described element before the action changes it, and reuse what was found."""
        if self._waiting and self._waiting is not waiter:
            self._as_written.update(one.selector for one in _origins(self._waiting))
        self._waiting = waiter
        if not any(one.description or one.selector in self._findings for one in _origins(waiter)):
            return
        for site in Site.all_of(waiter):
            if (is_known := site.origin.selector in self._findings) or site.origin.description:
                seconds = 0.0
                while not self._is_settled(site, waiter, seconds):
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

    def _is_settled(self, site: Site, waiter: Waiter, seconds: float) -> bool:
        if not (place := site.place()):
            # An outer frame's selector may be the broken one, which the deadline will show.
            return False
        key = site.key(place)
        if key in self._present:
            return True
        wanted = bool(key.description and self._remembered)
        count, elements = site.look(place, around=wanted, seconds=seconds)
        if not count:
            return self._reuse(site, place, key, waiter)
        if key.description:
            self._present.add(key)
        if wanted and elements:
            self.keys.add(key)
            self.sightings.append(Entry(key, scoring.remember(elements[0], elements[1:])))
        return True

    def _reuse(self, site: Site, place: Place, key: Key, waiter: Waiter) -> bool:
        """An earlier finding spares the wait, if it is true of this page as it is now."""
        for finding in self._findings.get(site.origin.selector, {}).values():
            if (finding.key.selector, finding.key.description) != site.name:
                continue
            if self._holds(finding, site, place, key):
                self._use(site, finding, waiter)
                return True
        return False

    def _holds(self, finding: Finding, site: Site, place: Place, key: Key) -> bool:
        if not finding.element:
            return self._respelt(site, place, key) == finding.new
        if not site.parts or (finding.key, finding.kept) != (key, site.parts.kept):
            return False
        if not (found := site.look(place, finding.new)[1]):
            return False
        if finding in self._named:
            return True
        if finding.how == "judge":
            return bool(self._judge) and likeness(finding.element, found[0]).substance == 1
        # Any other selector may have come to mean a neighbour, so the decision is made again.
        again = self._find(site, place, key, None)
        if isinstance(again, Refusal) or again.new != finding.new:
            return False
        if again in self._named:
            self._named.add(finding)
        return True

    def heal(self, waiter: Waiter) -> bool:
        """Heal the first selector that finds nothing, or tell the waiter why not."""
        self._waiting = None
        with suppress(UiError):  # the wait's own failure matters more
            for site in Site.all_of(waiter):
                if not (place := site.place()):
                    break
                if not site.look(place)[0]:
                    return self._heal(site, place, waiter)
        return False

    def _heal(self, site: Site, place: Place, waiter: Waiter) -> bool:
        key = site.key(place)
        found: Finding | Refusal
        if key in self._present or (not key.description and site.origin.selector in self._as_written):
            found = Refusal(why="it was there earlier in this test")
        elif new := self._respelt(site, place, key):
            found = Finding(key, new, "spelling")
        elif key.description and not site.is_one_of_many:
            found = self._find(site, place, key, self._judge)
        else:
            found = Refusal(tuple(f"#{id}" for id in spelling.nearest(site.origin.selector, site.ids(place))))
        if isinstance(found, Refusal):
            if found.why:
                waiter.notes = [f"{site.origin.selector} was not healed: {found.why}"]
            elif found.nearest:
                heading = f"{site.origin.selector} was not healed. The nearest candidates are:"
                waiter.notes = [heading, *(f"  {line}" for line in found.nearest)]
            return False
        self._findings.setdefault(site.origin.selector, {})[key] = found
        self._use(site, found, waiter)
        return True

    def _memory(self, key: Key) -> Memory | None:
        if not (key.description and self._remembered):
            return None
        self.keys.add(key)
        return memories.recall(self._remembered(), key)

    def _respelt(self, site: Site, place: Place, key: Key) -> str | None:
        if (
            not site.is_css
            or site.origin.selector in self._as_written
            or not spelling.ids_in(site.origin.selector)
        ):
            return None
        if not (new := spelling.respelt(site.origin.selector, site.ids(place))):
            return None
        memory = self._memory(key)
        count, found = site.look(place, new)
        if memory and (
            any(one.id in spelling.ids_in(new) for one in memory.look_alikes)
            or any(one.kind != memory.element.kind for one in found)
        ):
            return None
        return new if count else None

    def _find(self, site: Site, place: Place, key: Key, judge: Judge | None) -> Finding | Refusal:
        if not (parts := site.parts):
            return Refusal(why="it has no id or test id to replace, and the rest must still match")
        wanted = parts.kept
        if parts.identity and site.look(place, parts.identity)[0]:
            wanted = parts.around + parts.identity + parts.after
            if not site.look(place, wanted)[0]:
                return Refusal(why=f"{parts.identity} is there, but does not match the rest of the selector")
        if (page := site.candidates(place)) is None:
            return Refusal(("too many to compare. Find a container first, and look inside it",))
        allowed = site.fitting(place, wanted)
        memory = self._memory(key)
        choice = choosing.choose(key.description, site.origin.selector, memory, page, allowed, judge)
        if isinstance(choice, Refusal):
            return choice
        if not (selector := site.selector_of(place, choice.index, parts)):
            return Refusal((f"{page[choice.index]}: no selector finds it alone",))
        finding = Finding(key, selector[0], choice.how, page[choice.index], parts.kept)
        if selector[1]:
            self._named.add(finding)
        return finding

    def _use(self, site: Site, finding: Finding, waiter: Waiter) -> None:
        journal.note_heal()
        if finding not in self._pictures:
            picture = site.picture(finding.new)
            path = picture and waiter.window.visit.evidence.write_bytes("healed.png", picture)
            self._pictures[finding] = str(path) if path else None
        self._tell(site.origin, finding)
        if finding.how == "spelling":
            self._respellings[site.origin.selector] = finding
            self._tell_of_misses()
        site.replace(finding.new)
        waiter.notes = [f"{site.origin.selector} had healed to {finding.new}"]

    def _tell(self, origin: Origin, finding: Finding, *, was_missed: bool = False) -> None:
        file = Path(origin.file).absolute()
        name = file.relative_to(self._root).as_posix() if file.is_relative_to(self._root) else shown(file)
        picture, source = self._pictures[finding], patching.checksum_of(origin.file, origin.line)
        heal = Heal(
            origin.selector, finding.new, name, origin.line, picture, finding.how, finding, source, was_missed
        )
        if heal not in self._reported:
            self._reported.add(heal)
            self._report(heal)
