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

    def of(self, name: str) -> dict[str, str]:
        """Hashes of the versions for a layer and its prerequisites."""
        root = self._plan.config.root
        versions = {}
        for owner in self._plan.with_needs([name]):
            layer = self._plan.layers[owner]
            for number, command in enumerate(layer.tools):
                versions[f"{owner}.{number}"] = self._ask(command, layer.cwd or ".")
            if layer.pytest is not None or "python" in names_in(layer):
                python = environment.project_python(root, root / (layer.cwd or "."))
                versions[f"{owner}.python"] = digest(ascii(python).encode())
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
