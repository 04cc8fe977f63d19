"""Turns a command's effects into symptoms for the baseline. No I/O."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from tiercel.cli.effects import Effect
from tiercel.project.symptoms import gist, stable

_LOOPBACK = re.compile(r"^(?:127\.[\d.]+|\[?::1\]?|\[?::ffff:127\.[\d.]+\]?):\d+$")
_ON_FILES = ("writes ", "removes ")


def of_effects(effects: Sequence[Effect], root: str) -> Counter[str]:
    """Count the symptoms of these effects. `root` is the project's real path."""
    on_files = {(_verb(one), one.target.replace(os.sep, "/")) for one in effects if one.kind == "write"}
    counted = Counter(stable(f"{verb} {_place(path, root)}") for verb, path in _without_implied(on_files))
    once = {symptom: 1 for symptom in counted if "**" in symptom}
    return Counter({**counted, **once, **dict.fromkeys(_others(effects), 1)})


def _verb(effect: Effect) -> str:
    """Whether a file was there already differs between a fresh clone and a used one, so it plays no part."""
    if effect.action in ("removed", "tried to remove"):
        return "removes"
    if "content removed" in effect.detail:
        return "empties"
    if "mode" in effect.action + effect.detail or "owner" in effect.action + effect.detail:
        return "writes" if "content" in effect.detail else "changes the access to"
    return "writes"


def _without_implied(effects: set[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """A removed folder implies what it held, and a written file implies its folders."""
    plain = {(verb, PurePosixPath(path)) for verb, path in effects}
    above_writes = {folder for verb, path in plain if verb == "writes" for folder in path.parents}
    for verb, path in plain:
        if verb == "removes" and any((verb, folder) in plain for folder in path.parents):
            continue
        if verb != "writes" or path not in above_writes:
            yield verb, str(path)


def _place(path: str, root: str) -> str:
    if os.path.isabs(path):
        inside = PurePosixPath(path).is_relative_to(root)
        path = f"{{root}}{path[len(root) :]}" if inside else f"**/{PurePosixPath(path).name}"
    return re.sub(r"((?:^|/)\.git/).+", r"\1**", path)


def _others(effects: Iterable[Effect]) -> Iterator[str]:
    names = {one.target for one in effects if one.action == "tried to look up"}
    for effect in effects:
        if effect.action == "left running":
            yield "leaves a process running"
        elif "the name server" in effect.target:
            yield from () if names else ["tries to look up a name"]
        elif effect.action == "tried to look up":  # a resolver also tries it with each search domain
            labels = effect.target.split(".")
            if not any(".".join(labels[:end]) in names for end in range(1, len(labels))):
                yield stable(f"tries to look up {effect.target}")
        elif effect.kind != "write":
            target = re.sub(r"^process \d+$", "a process", _LOOPBACK.sub("localhost", effect.target))
            yield gist(f"{effect.action.replace('tried', 'tries')} {target}")


def names_files(symptoms: Iterable[str]) -> bool:
    """Whether any of the symptoms is about a written or removed file."""
    return any(symptom.startswith(_ON_FILES) for symptom in symptoms)


def of_both_runs(first: Mapping[str, int], second: Mapping[str, int]) -> Counter[str]:
    """The symptoms of two runs of one check, with `*` for the parts of file names that differ."""
    runs = Counter(first), Counter(second)
    alone = [sorted(one.keys() - other.keys()) for one, other in (runs, runs[::-1])]
    alike: dict[tuple[str, int, str], list[str]] = {}
    for symptom in (*alone[0], *alone[1]):
        if names_files([symptom]):
            alike.setdefault(_shape(symptom), []).append(symptom)
    for (verb, _, _), group in alike.items():
        if all(any(symptom in run for symptom in group) for run in runs):
            paths = (symptom.partition(" ")[2].split("/") for symptom in group)
            pattern = f"{verb} " + "/".join(map(_common_name, zip(*paths, strict=True)))
            for run in runs:
                run.update({pattern: sum(run.pop(symptom, 0) for symptom in group)})
    return runs[0] | runs[1]


def _shape(symptom: str) -> tuple[str, int, str]:
    return symptom.partition(" ")[0], symptom.count("/"), "".join(re.findall(r"\.[a-z]{1,5}$", symptom))


def _common_name(names: Sequence[str]) -> str:
    if len(set(names)) == 1:
        return names[0]
    # Only whole words count, since two random names may begin alike.
    start = re.sub(r"[^.-]*$", "", os.path.commonprefix(names))  # noqa: RUF071
    endings = {"".join(re.findall(r"\.[a-z]{1,5}$", name[len(start) :])) for name in names}
    return re.sub(r"\*+", "*", f"{start}*{endings.pop() if len(endings) == 1 else ''}")
