"""What the fake agent's methods and its turns share."""

import threading
from collections.abc import Collection

from tiercel.acp.fake.link import Json, Link
from tiercel.acp.fake.sessions import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen

    from tiercel.acp.fake.script import Script


class State:
    """The options of `tiercel acp fake`, and everything else that outlives a turn."""

    def __init__(
        self,
        store: Store,
        *,
        faults: Collection[str],
        script: "Script | None",
        model_url: str | None,
        pause: float,
        login: bool,
        minimal: bool,
    ) -> None:
        self.faults, self.script, self.model_url, self.pause = faults, script, model_url, pause
        self.login = login or "login-forgotten" in faults or "login-code" in faults
        self.minimal = minimal
        self.link, self.store = Link(faults), store
        self.client: Json | None = None
        """The client's capabilities, once it has sent them."""
        self.children: list[Popen[bytes]] = []
        self.early_cancels = 0
        self.one_at_a_time = threading.Lock()

    def offers(self, *keys: str) -> bool:
        """Whether the client advertises a capability, such as `offers("fs", "readTextFile")`."""
        value: object = self.client
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value not in (None, False)
