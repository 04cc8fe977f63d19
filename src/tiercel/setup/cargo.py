"""Layers for Cargo crates and workspaces."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from typing import Any

from tiercel.config.tables import Layer
from tiercel.core.validation import read_toml
from tiercel.process.environment import inherited
from tiercel.process.supervised import capture
from tiercel.setup.folders import Folder
from tiercel.setup.proposal import Proposal


def proposals(folders: Sequence[Folder]) -> Iterator[Proposal]:
    """Tests for each workspace or separate crate, and clippy and rustfmt where the project uses them."""
    workspaces: dict[Folder, dict[str, Any]] = {}
    for folder in (folder for folder in folders if folder.has("Cargo.toml")):
        manifest = read_toml(folder.path / "Cargo.toml")
        if isinstance(manifest.get("workspace"), dict):
            workspaces[folder] = manifest["workspace"]
        elif any(_holds(above, workspaces[above], folder) for above in folder.lineage if above in workspaces):
            continue
        yield from _layers(folder, " --workspace" if folder in workspaces else "")


def _holds(above: Folder, workspace: dict[str, Any], crate: Folder) -> bool:
    """Cargo refuses a crate under a workspace unless it is a member or excluded."""
    place, excluded = crate.place_in(above), workspace.get("exclude")
    patterns = excluded if isinstance(excluded, list) else []
    return not any(fnmatch(place, f"{posixpath.normpath(str(pattern))}/*") for pattern in patterns)


def _layers(folder: Folder, scope: str) -> Iterator[Proposal]:
    cwd = folder.name or None
    # A member of a workspace that lies above the project has its lock file up there.
    is_member = not scope and any((above / "Cargo.toml").exists() for above in folder.root.parents)
    outputs = () if folder.has("Cargo.lock") or is_member else folder.outputs("Cargo.lock")
    tests = Layer(
        f"cargo test{scope} --no-fail-fast", results="libtest", cwd=cwd, outputs=outputs, lock="cargo"
    )
    comment = "Cargo writes Cargo.lock. Once it is committed, remove it from outputs." if outputs else ""
    sources = (inner.text("*.rs") for inner in folder.walk())
    has_tests = any(re.search(r"#\[[\w:]*test|//[/!] ?```|#!?\[doc", text) for text in sources)
    yield Proposal("rust", tests, comment=comment, has_tests=has_tests)
    uses_clippy = folder.has("clippy.toml", ".clippy.toml") or "lints.clippy" in folder.text("Cargo.toml")
    if (uses_clippy or "cargo clippy" in folder.automation) and _can_run(folder, "clippy"):
        strict = re.search(r"cargo clippy.*(-D ?|--deny[ =])warnings", folder.automation)
        line = f"cargo clippy{scope}{' {args} -- -D warnings' if strict else ''}"
        yield Proposal("rust", Layer(line, cwd=cwd, lock="cargo"), "lint")
    uses_rustfmt = folder.has("rustfmt.toml", ".rustfmt.toml") or "cargo fmt" in folder.automation
    if uses_rustfmt and _can_run(folder, "fmt"):
        yield Proposal("rust", Layer("cargo fmt --all --check", cwd=cwd), "format")


def _can_run(folder: Folder, subcommand: str) -> bool:
    # rustup puts a shim on PATH for components that are not installed, so only asking tells.
    env = inherited() | {"RUSTUP_AUTO_INSTALL": "0"}
    return (
        folder.finds("cargo")
        and not capture(["cargo", subcommand, "--version"], cwd=folder.path, env=env)[0].code
    )
