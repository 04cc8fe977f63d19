"""The versions of the tools that layers declare. Each is asked once in a run."""

from pathlib import Path

from tiercel.config.tables import Layer
from tiercel.core.errors import Unproven
from tiercel.core.secrets import mask_name
from tiercel.process import environment
from tiercel.process.environment import project_values
from tiercel.project.hashes import digest_of
from tiercel.shell.commands import to_argv
from tiercel.shell.placeholders import Command


class ToolVersions:
    """The answers of one run."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._answers: dict[tuple[str, str], str] = {}

    def of(self, layer: Layer) -> tuple[dict[str, str], str]:
        """The hash of what each of a layer's tools prints, or else why one printed no version."""
        versions = {}
        for tool in layer.tools:
            shown = mask_name(tool if isinstance(tool, str) else " ".join(tool))
            question = ascii(tool), layer.cwd or "."
            try:
                self._answers[question] = self._answers.get(question) or self._ask(tool, question[1])
            except Unproven as error:
                return {}, f'its tool "{shown}" gave no version: {error}'
            versions[f'the output of "{shown}"'] = self._answers[question]
        return versions, ""

    def _ask(self, command: Command, cwd: str) -> str:
        from tiercel.process.supervised import capture

        argv = to_argv(command, project_values(self._root), strict=True)
        ended, output = capture(argv, cwd=self._root / cwd, env=environment.inherited())
        if ended.code:
            raise Unproven(f"{ended}\n{output}")
        return digest_of(output)
