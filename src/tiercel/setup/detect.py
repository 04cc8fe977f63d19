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
    # A part with no tests would leave every run unproven.
    if any(proposal.job == "unit" and proposal.has_tests for proposal in proposals):
        proposals = [proposal for proposal in proposals if proposal.has_tests]
    elif re.search(r"^test *:(?!=)", top.text("Makefile"), re.MULTILINE):
        proposals = [Proposal("make", Layer("make test"), comment=NO_RESULTS)]
    return named(proposals)


def _candidates(folder: Folder) -> Iterator[Folder]:
    """Each folder comes before those inside it."""
    yield folder
    for child in folder.children if len(folder.lineage) <= DEEPEST else ():
        if not _NOT_PROJECTS.fullmatch(child.path.name) and child.path.name.isprintable():
            yield from _candidates(child)
