"""Finds the projects in a folder, and the layers that suit them."""

import re
from collections.abc import Iterator
from pathlib import Path

from tiercel.config.tables import Layer
from tiercel.setup import cargo, golang, node, python
from tiercel.setup.folders import Folder
from tiercel.setup.proposal import NO_RESULTS, Proposal, named

DEEPEST = 3
# A manifest in one of these is a sample or a fixture.
_NOT_PROJECTS = re.compile(
    r"_.*|examples?|samples?|demos?|templates?|fixtures?|tests?|docs?|fuzz|bench(es|marks?)?|dist|build"
)


def propose(root: Path) -> dict[str, Proposal]:
    """The layers that `tiercel init` would write here, by name."""
    top = Folder(root)
    folders = list(_candidates(top))
    proposals = [
        proposal for language in (cargo, node, python, golang) for proposal in language.proposals(folders)
    ]
    others = (one for one in _candidates(top, also=("test", "tests")) if not _is_among(one, folders))
    proposals += node.further_suites(list(others), proposals)
    # A part with no tests would leave every run unproven.
    if any(proposal.job == "unit" and proposal.has_tests for proposal in proposals):
        proposals = [proposal for proposal in proposals if proposal.has_tests]
    elif re.search(r"^test *:(?!=)", top.text("Makefile"), re.MULTILINE):
        suites = [one for one in proposals if one.job == "e2e" and "playwright" not in top.text("Makefile")]
        proposals = [Proposal("make", Layer("make test"), comment=NO_RESULTS), *suites]
    elif any(proposal.job == "e2e" for proposal in proposals):
        proposals = [proposal for proposal in proposals if proposal.has_tests]
    return named(proposals)


def _is_among(folder: Folder, folders: list[Folder]) -> bool:
    """Whether it has been examined as a package."""
    return folder.has("package.json") and folder in folders


def _candidates(folder: Folder, also: tuple[str, ...] = ()) -> Iterator[Folder]:
    """Each folder comes before those inside it."""
    yield folder
    for child in folder.children if len(folder.lineage) <= DEEPEST else ():
        name = child.path.name
        if (name in also or not _NOT_PROJECTS.fullmatch(name)) and name.isprintable():
            yield from _candidates(child, also)
