"""The mock LLM server behind {mock_llm.url}."""

import threading
from collections.abc import Iterable

from tiercel.config import Config
from tiercel.core.verdicts import Check, Verdict
from tiercel.llm import plugins
from tiercel.llm.masking import masked
from tiercel.llm.model import ScriptedModel
from tiercel.llm.script import configured_lines
from tiercel.llm.server import Received
from tiercel.project.evidence import Evidence


def transcript(requests: Iterable[Received]) -> list[dict[str, object]]:
    """The requests as JSON, for evidence. Headers are left out, since they hold keys."""
    return [
        {
            "path": one.path.partition("?")[0],
            "request": one.body,
            "status": one.exchange.status,
            "response_text": masked(one.exchange).response_text,
            "hung_up": one.hung_up,
            "problem": one.problem,
        }
        for one in requests
    ]


class ConfiguredModel(ScriptedModel):
    """The server of [mock_llm].

    An unmatched request is reported once: by the test that claims it, or by `checks`.
    """

    def __init__(self, config: Config, evidence: Evidence) -> None:
        plugins.load(config)
        self._evidence = evidence
        self._unclaimed: dict[Received, Check | None] = {}
        self._claiming = threading.Lock()
        super().__init__(configured_lines(config.mock_llm, config.root), on_request=self._note)

    def _note(self, received: Received) -> None:
        if received.problem:
            with self._claiming:
                self._unclaimed[received] = None

    def claim_unmatched(self) -> list[Received]:
        """The unreported unmatched requests since the last `reset`. The caller must report them."""
        with self._claiming:
            claimed = [received for received in self.unmatched if received in self._unclaimed]
            for received in claimed:
                del self._unclaimed[received]
        return claimed

    def checks(self) -> list[Check]:
        """A failed check for each unmatched request that no test claimed."""
        with self._claiming:
            for number, (received, check) in enumerate(self._unclaimed.items(), 1):
                if check is None:
                    path = self._evidence.write_json("mock_llm-unmatched.json", transcript([received])[0])
                    name, files = f"mock_llm:unmatched-{number}", (str(path),)
                    self._unclaimed[received] = Check(name, Verdict.FAILED, received.problem, evidence=files)
            return [check for check in self._unclaimed.values() if check]
