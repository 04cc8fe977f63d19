"""Notices a layer that ran the Python code of another copy of the project, and so proved nothing here."""

import filecmp
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from tiercel.config import FILE_NAME
from tiercel.inputs.distributions import distributions, editable_source, normal
from tiercel.inputs.implicit import Implicit
from tiercel.process import git

_TOPS = (FILE_NAME, ".git", "pyproject.toml", "setup.py", "setup.cfg")
_WRITTEN_BY_A_BUILD = ("_version.py", "version.py", "__about__.py")
_FIX = 'Activate this checkout\'s environment, and install the project there with "pip install -e .".'


class Checkout:
    """The project's own code. `places` are the folders in which a layer works."""

    def __init__(self, root: Path, places: Sequence[str]) -> None:
        self._top = Path(git.top_of(str(root)) or root).resolve()
        self._bases = list(
            dict.fromkeys([*((root / place).resolve() for place in places), root.resolve(), self._top])
        )
        self._names = {name: base for base in self._bases if (name := _project_name(base))}
        self._marks = cache(lambda folder: {name for name in _TOPS if (folder / name).exists()})
        self.originals: list[str] = []
        """The files here whose installed copies were imported. They are inputs too."""

    def why_not_imported(self, modules: Sequence[str]) -> str:
        """From the files of the modules that pytest imported. Empty if none stood in for one of ours."""
        imported = {Path(file).resolve() for file in modules}
        for file in sorted(imported):
            installed = next((one for one in file.parents if one.name.endswith("-packages")), None)
            twins = self._installed_from(file, installed) if installed else self._same_place(file)
            twin = next((twin for twin in twins if twin.is_file()), None)
            if twin is None or twin.resolve() in imported:
                continue
            if not installed:
                return f"its tests imported another checkout's code\nThey imported {file}, not {twin}. {_FIX}"
            self.originals.append(str(twin))
            if file.name not in _WRITTEN_BY_A_BUILD and not filecmp.cmp(file, twin, shallow=False):
                return f"its tests imported an installed copy that differs\n{file} is not as {twin}. {_FIX}"
        return ""

    def _same_place(self, file: Path) -> Iterator[Path]:
        """Where this checkout has the file that another has there."""
        nearest = next((folder for folder in file.parents if ".git" in self._marks(folder)), None)
        if file.is_relative_to(self._top) and not (nearest and self._top in nearest.parents):
            return
        for folder in file.parents:
            if not self._top.is_relative_to(folder) or ".git" in self._marks(folder):
                alike = (base for base in self._bases if self._marks(base) & self._marks(folder))
                yield from (base / file.relative_to(folder) for base in alike)

    def _installed_from(self, file: Path, site: Path) -> Iterator[Path]:
        for name, base in self._names.items():
            if name in distributions(site):
                yield from (base / layout / file.relative_to(site) for layout in ("src", "."))

    def why_not_installed(self, implicit: Implicit) -> str:
        """For Python that was not watched: whether it would import a package under `src` from elsewhere."""
        mentions = implicit.mentions
        if "PYTHONPATH" in {*mentions.programs, *implicit.layer.env} or "PYTHONPATH" in os.environ:
            return ""
        for name, base in self._names.items():
            packages = {path.name for path in base.glob("src/*")}
            starts = {word.partition(".")[0] for word in (*mentions.modules, *mentions.programs)}
            runs_its_code = starts & {"unittest", "pytest", name, *packages} or any(
                file.endswith(".py") for file in mentions.files
            )
            for site in implicit.site_folders() if packages and runs_its_code else ():
                source = editable_source(distributions(Path(site)).get(name))
                if source and source.resolve() != base:
                    return f"its Python has another checkout installed\n{site} leads to {source}. {_FIX}"
        return ""


def _project_name(folder: Path) -> str:
    for manifest, heading in (
        ("pyproject.toml", r"\[(?:project|tool\.poetry)\]"),
        ("setup.cfg", r"\[metadata\]"),
        ("setup.py", r"setup\("),
    ):
        with suppress(OSError):
            text = (folder / manifest).read_text("utf-8-sig", "replace")
            if found := re.search(rf"{heading}(?:(?!\n\[)[^{{])*?\bname\s*=\s*[\"']?([\w.-]+)", text):
                return normal(found[1])
    return ""
