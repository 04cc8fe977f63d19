"""The fake agent's sessions, and the folder that stores them between processes."""

import json
import os
from functools import cached_property

from tiercel.acp.fake.link import Json, masked

_FORMAT = 1


class Session:
    """One conversation and its settings."""

    def __init__(self, id: str, cwd: str, history: list[Json] | None = None) -> None:
        self.id, self.cwd = id, cwd
        self.history = history or []
        """The conversation, as the updates that replay it."""
        self.values: Json = {"model": "fake-small", "mode": "ask", "verbose": False}
        self.tool_calls = 0
        self.plan: list[Json] = []
        self.broken = False
        self.active = True


def default_folder() -> str | None:
    """Under Tiercel, a folder for this HOME that is removed with the run. Otherwise None."""
    from zlib import crc32

    scratch = os.environ.get("TIERCEL_SCRATCH")
    return scratch and os.path.join(scratch, f"fake-{crc32(os.fsencode(os.path.expanduser('~'))):08x}")


class Store:
    """All sessions. Without a folder, they are kept only in memory."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder

    @cached_property
    def sessions(self) -> dict[str, Session]:
        """The sessions by id, loaded from the folder on first use."""
        names = os.listdir(self._folder) if self._folder and os.path.isdir(self._folder) else ()
        stored = (
            self._read(name) for name in names if name.startswith("session-") and name.endswith(".json")
        )
        return {session.id: session for session in stored}

    def _read(self, name: str) -> Session:
        from pathlib import Path

        from tiercel.core.errors import UsageError
        from tiercel.core.formats import is_readable
        from tiercel.core.validation import read_json

        match read_json(path := Path(self._folder or "", name), limit=1 << 30):
            case {"format": found, "cwd": str(cwd), "history": list(history)} if is_readable(found, _FORMAT):
                session = Session(path.stem, cwd, history)
                session.active = False
                return session
            case _:
                raise UsageError(
                    f"{path}: is not a session in format {_FORMAT}. Remove it, or upgrade Tiercel."
                )

    def save(self, session: Session) -> None:
        """Write the session to the folder, with secrets masked."""
        if self._folder and session.id in self.sessions:
            from pathlib import Path

            from tiercel.core.files import write_atomically

            data = json.dumps({"format": _FORMAT, "cwd": session.cwd, "history": masked(session.history)})
            write_atomically(Path(self._folder, f"{session.id}.json"), data.encode())

    def delete(self, id: str) -> bool:
        """Remove a session, and return whether it existed."""
        found = self.sessions.pop(id, None)
        if found and self._folder and os.path.exists(path := os.path.join(self._folder, f"{id}.json")):
            os.remove(path)
        return bool(found)
