"""Layers for Go modules. `./...` stops at the next go.mod, so each module of a workspace has its own."""

from collections.abc import Iterator, Sequence

from tiercel.config.tables import Layer
from tiercel.setup.folders import Folder
from tiercel.setup.proposal import Proposal


def proposals(folders: Sequence[Folder]) -> Iterator[Proposal]:
    """Tests for each module, and a linter where the project uses one."""
    for folder in (folder for folder in folders if folder.has("go.mod")):
        cwd = folder.name or None
        yield Proposal(
            "go",
            Layer("go test -json -count=1 ./...", results="go", cwd=cwd),
            comment="-count=1 makes go run the tests, rather than replay its own cache.",
            has_tests=any(inner.has("*_test.go") for inner in folder.walk(stop_at=("go.mod",))),
        )
        if any(above.has(".golangci.*") for above in folder.lineage) and folder.finds("golangci-lint"):
            yield Proposal("go", Layer("golangci-lint run", cwd=cwd, lock="golangci-lint"), "lint")
        elif "go vet" in folder.automation and folder.finds("go"):
            yield Proposal("go", Layer("go vet ./...", cwd=cwd), "lint")
