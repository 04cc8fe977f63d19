"""The versions of the tools that layers declare. Each is asked once in a run."""

from tiercel.core import environment
from tiercel.core.errors import Unproven
from tiercel.core.placeholders import Command, names_in, project_values, to_argv
from tiercel.core.tree import digest
from tiercel.runner.plan import Plan


class ToolVersions:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._answers: dict[str, str] = {}
        self._own: dict[str, dict[str, str]] = {}

    def of(self, name: str) -> dict[str, str]:
        """Hashes of the versions for a layer and its prerequisites."""
        versions: dict[str, str] = {}
        for owner in self._plan.with_needs([name]):
            if owner not in self._own:
                self._own[owner] = self._of_its_own(owner)
            versions |= self._own[owner]
        return versions

    def _of_its_own(self, name: str) -> dict[str, str]:
        root, layer = self._plan.config.root, self._plan.layers[name]
        versions = {
            f"{name}.{number}": self._ask(tool, layer.cwd or ".") for number, tool in enumerate(layer.tools)
        }
        if layer.pytest is not None or "python" in names_in(layer):
            python = environment.project_python(root, root / (layer.cwd or "."))
            versions[f"{name}.python"] = digest(ascii(python).encode())
        return versions

    def _ask(self, command: Command, cwd: str) -> str:
        from tiercel.core.process import capture

        root = self._plan.config.root
        question = ascii((command, cwd))
        if question not in self._answers:
            argv = to_argv(command, project_values(root))
            ended, output = capture(argv, cwd=root / cwd, env=environment.inherited())
            if ended.code:
                shown = command if isinstance(command, str) else " ".join(command)
                raise Unproven(f'its tool "{shown}" gave no version: {ended}\n{output}')
            self._answers[question] = digest(output.encode())
        return self._answers[question]
