"""How often the healer's scorer is right, wrong, and heals an element that was removed.

usage: python benchmarks/healing.py [CASES.jsonl.gz] [--json]

Each line of the file has a page of an app's old release, the same page of a new one, and the cases: an old
element with its counterpart. The scorer gets what the product would remember: the old element, without the
key that labelled the case, and the rest of the old page. It gets no description. Right is the counterpart,
its parent or its child. Each case is then run again without the counterpart, what is inside it, its parent
and its wrappers: any heal is then a wrong one.

`right`, `wrong` and `healed_when_removed` are for the product's own floors. In `cross_validated`, each app
is scored with floors that were tuned on the other apps alone.
"""

import argparse
import gzip
import json
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import msgspec

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))  # it also runs as a plain script

from devtools.peers import SHARED
from devtools.timing import row
from tiercel.ui.healing.elements import Element
from tiercel.ui.healing.scoring import Floors, chosen, ranked, remember

TARGETS = {"right": 0.80, "wrong": 0.01, "healed_when_removed": 0.03}
GRID = [Floors(score / 100, margin / 100) for score, margin in product(range(50, 91, 5), (2, 4, 6, 8, 10))]


class Trial:
    def __init__(self, case: dict, old_page: list[Element], page: list[Element]) -> None:
        others = [one for index, one in enumerate(old_page) if index != case["old_index"]]
        memory = remember(msgspec.convert(case["old"], Element), others)
        self.page, self.answer = page, page[case["answer"]]
        self.without = [one for one in page if not self._goes_with_answer(one)]
        self.ranked, self.ranked_without = ranked(memory, page), ranked(memory, self.without)

    def _is_answer(self, one: Element) -> bool:
        ours, theirs = self.answer.xpath, one.xpath
        return ours in (theirs, theirs.rpartition("/")[0]) or theirs == ours.rpartition("/")[0]

    def _goes_with_answer(self, one: Element) -> bool:
        wrapper = self.answer.xpath.startswith(f"{one.xpath}/") and one.text == self.answer.text
        return self._is_answer(one) or wrapper or one.xpath.startswith(f"{self.answer.xpath}/")

    def outcome(self, floors: Floors) -> tuple[bool, bool, bool]:
        index = chosen(self.ranked, self.page, floors)
        right = index is not None and self._is_answer(self.page[index])
        removed = chosen(self.ranked_without, self.without, floors) is not None
        return right, index is not None and not right, removed


def rates(trials: list[Trial], floors: Floors) -> dict[str, float]:
    columns = zip(*(trial.outcome(floors) for trial in trials), strict=True)
    return {name: sum(column) / len(trials) for name, column in zip(TARGETS, columns, strict=True)}


def tuned(trials: list[Trial]) -> Floors:
    """A false heal costs as much as five refusals. Of equally good floors, the middle ones."""

    def worth(floors: Floors) -> float:
        right, wrong, removed = rates(trials, floors).values()
        return round(right - 5 * (wrong + removed), 9)

    worths = {floors: worth(floors) for floors in GRID}
    best = [floors for floors in GRID if worths[floors] == max(worths.values())]
    return best[len(best) // 2]


def measure(path: Path) -> dict:
    apps: dict[str, list[Trial]] = defaultdict(list)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        for pair in map(json.loads, filter(str.strip, file)):
            pages = [msgspec.convert(pair[name], list[Element]) for name in ("old_page", "candidates")]
            for case in pair["cases"]:
                apps[pair["site"]].append(Trial(case, *pages))
    if not (every := [trial for trials in apps.values() for trial in trials]):
        sys.exit(f"{path}: has no cases.")
    crossed = {}
    for app, trials in apps.items() if len(apps) > 1 else ():
        floors = tuned([trial for other in apps.keys() - {app} for trial in apps[other]])
        crossed[app] = rates(trials, floors) | {"floors": msgspec.to_builtins(floors)}
    by_app = {app: rates(trials, Floors()) | {"cases": len(trials)} for app, trials in apps.items()}
    return rates(every, Floors()) | {"cases": len(every), "apps": by_app, "cross_validated": crossed}


def show(case: str, found: dict) -> None:
    right, wrong, removed = (found[name] for name in TARGETS)
    met = right >= TARGETS["right"] and all(found[name] <= TARGETS[name] for name in list(TARGETS)[1:])
    result = f"{right:.1%} right, {wrong:.1%} wrong, {removed:.1%} healed when removed"
    row(case, result, "", "", "80%, 1%, 3%", met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="?", type=Path, default=SHARED / "data/healing/cases.jsonl.gz")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if not options.cases.is_file():
        sys.exit(f"{options.cases}: there is no such file of cases.")
    found = measure(options.cases)
    if options.json:
        print(json.dumps(found, indent=2))
        return
    show(f"Healing, all {found['cases']} cases", found)
    for app, its in found["cross_validated"].items():
        show(f"Healing, {app}, tuned on the other apps", its)


if __name__ == "__main__":
    main()
