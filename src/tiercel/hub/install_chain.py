"""Installs one extension step by step, from the index to an agent that answers. Each step is a `Link`."""

import json
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct

from tiercel.acp import conversation
from tiercel.acp.client import AgentClient
from tiercel.acp.launch import Launch
from tiercel.core.errors import Unproven
from tiercel.core.files import MIB, safe_name, sha256_of, shown
from tiercel.core.secrets import mask
from tiercel.core.verdicts import Leak, Verdict, count
from tiercel.core.waiting import show_duration
from tiercel.hub import archives
from tiercel.hub.fetching import fetch, file_name
from tiercel.hub.home import DOWNLOADERS, Home, command_of
from tiercel.hub.index import Listing
from tiercel.hub.links import Broken, Link, NothingToDo, Result
from tiercel.hub.manifest import FILE_NAME, Adapter, Manifest, read_manifest
from tiercel.process import scratch
from tiercel.process.logs import Log
from tiercel.process.supervised import CannotStart, Process

EXTENSION_LIMIT, BINARY_LIMIT = 100 * MIB, 1024 * MIB
TIMEOUT, DOWNLOADING_TIMEOUT = 30, 180
_HOOK_RUNNER = Path(__file__).with_name("hook.js")


class Limits(Struct, frozen=True):
    """What an install may run, and how much space and time it may take."""

    run_code: bool = False
    max_size: int | None = None
    """Bytes, for an archive and for what it unpacks to."""
    timeout: float | None = None
    """For a download's silence, an agent's answer, and at most for a hook."""


class Backend(Struct, frozen=True):
    """An installed ACP agent."""

    id: str
    name: str
    extension: str
    launch: Launch

    def connect(self, timeout: float | None = None) -> AgentClient:
        """Start the agent in a new temporary folder."""
        usual = DOWNLOADING_TIMEOUT if Path(self.launch.argv[0]).stem in DOWNLOADERS else TIMEOUT
        return AgentClient(self.launch, scratch.new_folder(), name=self.id, timeout=timeout or usual)


class InstallChain:
    """One extension's install.

    Each step returns a message, or raises `Broken`, `Unproven` or `NothingToDo`.
    """

    def __init__(self, listing: Listing, home: Home, limits: Limits) -> None:
        self.listing, self._home, self._limits = listing, home, limits
        self.folder = home.extensions / safe_name(listing.name)
        self._limit = limits.max_size or (BINARY_LIMIT if listing.manifest else EXTENSION_LIMIT)
        self._closing = ExitStack()
        self._work = self._archive = self._unpacked = Path()
        self.manifest = listing.manifest
        self.backends: list[Backend] = []
        self.warnings: list[str] = []
        self.leaks: list[Leak] = []
        self.last_client: AgentClient | None = None
        """The agent that was spoken to last."""
        self._clients: dict[str, AgentClient] = {}
        self._steps: dict[Link, Callable[[], str]] = {
            Link.DOWNLOAD: self._download,
            Link.INTEGRITY: self._verify,
            Link.UNPACK: self._unpack,
            Link.MANIFEST: self._read_manifest,
            Link.HOOK: lambda: self.run_hook("onInstall"),
            Link.RELOAD: self._reload,
            Link.DETECT: self.detect,
            Link.HANDSHAKE: lambda: self._talk(conversation.shake_hands),
            Link.PROMPT: lambda: self._talk(_converse),
        }

    def follow(self, links: Iterable[Link]) -> list[Result]:
        """Run these steps in order, until one fails or is unproven."""
        results = []
        with scratch.folder() as self._work, ExitStack() as self._closing:
            for link in links:
                began, verdict = time.monotonic(), Verdict.PASSED
                try:
                    message = self._steps[link]()
                except NothingToDo as why:
                    verdict, message = Verdict.SKIPPED, str(why)
                except (Broken, AssertionError) as error:
                    link, verdict, message = getattr(error, "link", None) or link, Verdict.FAILED, str(error)
                except Unproven as doubt:
                    verdict, message = Verdict.UNPROVEN, str(doubt)
                results.append(Result(link, verdict, message, time.monotonic() - began))
                if verdict in (Verdict.FAILED, Verdict.UNPROVEN):
                    break
        return results

    def _needs_archive(self) -> str:
        if not self.listing.archive:
            raise NothingToDo("There is no archive: the command fetches the package.")
        return self.listing.archive

    def _download(self) -> str:
        if self.listing.unavailable:
            raise Unproven(self.listing.unavailable)
        source = self._needs_archive()
        suffix = archives.suffix_of(file_name(source)) if self.listing.manifest else ".zip"
        self._archive = self._work / f"archive{suffix}"
        fetch(source, self._archive, limit=self._limit, timeout=self._limits.timeout or TIMEOUT)
        return f"{self._archive.stat().st_size:,} bytes from {source if '://' in source else shown(source)}."

    def _verify(self) -> str:
        self._needs_archive()
        wanted = self.listing.integrity
        if not self.listing.manifest:
            archives.verify(self._archive, wanted or "", self._limit)
        elif not wanted:
            self.warnings.append("its binary has no sha256, so a changed archive would go unnoticed.")
            raise NothingToDo("The registry gives no sha256.")
        elif (found := sha256_of(self._archive)) != wanted.lower():
            raise Broken(
                f"The archive's hash is wrong.\n  the registry says {wanted}\n  the archive has {found}"
            )
        return "The archive is the one that the index names."

    def _unpack(self) -> str:
        self._needs_archive()
        self._unpacked = self._work / "unpacked"
        if self._archive.suffix:
            return f"{count(archives.unpack(self._archive, self._unpacked, self._limit), 'file')}."
        program = self._program_in(self._unpacked)
        try:
            program.parent.mkdir(parents=True)
            self._archive.rename(program).chmod(0o755)
        except OSError as error:
            raise Broken(
                f"The program cannot be saved under the name of its cmd: {error.strerror}."
            ) from None
        return "The download is a single program."

    def _read_manifest(self) -> str:
        if self.listing.manifest:
            self._put_in_place(self._unpacked if self.listing.archive else None)
            raise NothingToDo("An agent of the registry has no manifest.")
        root = self._unpacked if (self._unpacked / FILE_NAME).is_file() else self._unpacked / "package"
        if not (root / FILE_NAME).is_file():
            raise Broken(f"The archive has no {FILE_NAME}, at its root or in package/.")
        manifest, warnings = read_manifest(root / FILE_NAME)
        if manifest.name != self.listing.name:
            raise Broken(
                f'{FILE_NAME}: the name is "{manifest.name}", but the index says "{self.listing.name}".'
            )
        if manifest.version != self.listing.version:
            warnings.append(
                f"{FILE_NAME}: the version is {manifest.version}, but the index says {self.listing.version}."
            )
        self.manifest = manifest
        self.warnings += warnings
        self._put_in_place(root)
        return " ".join(
            [f"{manifest.display_name} {manifest.version}.", *(f"Warning: {one}" for one in warnings)]
        )

    def _put_in_place(self, root: Path | None) -> None:
        # Across file systems a move is a copy, so the installed version stays until that is whole.
        with tempfile.TemporaryDirectory(dir=self.folder.parent, prefix=".") as beside:
            new = Path(beside, "new")
            if root:
                shutil.move(root, new)
            else:
                new.mkdir()
            if os.path.lexists(self.folder):
                try:
                    self.folder.rename(Path(beside, "old"))
                except PermissionError as error:  # as on Windows, while a program works in it
                    raise Unproven(
                        f"{shown(self.folder)} cannot be replaced: {error.strerror}. "
                        "Stop its agents, and try again."
                    ) from None
            new.rename(self.folder)
        if self.listing.manifest and os.path.isfile(program := self._program_in(self.folder)):
            program.chmod(0o755)  # a zip that was made on Windows has no modes

    def _program_in(self, folder: Path) -> Path:
        return folder / command_of(self._adapters()[0], folder)[0]

    def _adapters(self) -> tuple[Adapter, ...]:
        return self.manifest.contributes.acp_adapters if self.manifest else ()

    def would_run(self) -> list[str]:
        """The third-party commands that the later steps run."""
        found = [(name, self.manifest and self.manifest.hook(name)) for name in ("onInstall", "onActivate")]
        commands = [f"{name}: {hook}" for name, hook in found if hook]
        for adapter in self._adapters():
            if adapter.is_local:
                line = adapter.default_cli_path or adapter.cli_command
                commands.append(f"the agent {adapter.id}: {line} {shlex.join(adapter.acp_args)}".rstrip())
        return commands

    def _require_consent(self) -> None:
        if not self._limits.run_code:
            listed = "".join(f"\n  {command}" for command in self.would_run())
            raise Unproven(f"This would run third-party code. With --yes, it runs:{listed}")

    def run_hook(self, name: str) -> str:
        """Run one lifecycle hook, such as onInstall."""
        if not (manifest := self.manifest) or not (hook := manifest.hook(name)):
            raise NothingToDo(f"The extension has no {name} hook.")
        script = self.folder / (hook.script or "")
        # Node finds a module without its suffix too.
        if not hook.shell and not any(os.path.exists(f"{script}{suffix}") for suffix in ("", ".js")):
            raise Broken(f'The script "{hook.script}" is not in the archive.')
        self._require_consent()
        if hook.shell:
            argv = [self._home.runtime(hook.shell.cli_command), *hook.shell.args]
        else:
            context = {"extensionName": manifest.name, "extensionDir": str(self.folder)}
            given = json.dumps(context | {"version": manifest.version})
            argv = [self._home.runtime("node"), str(_HOOK_RUNNER), str(script), name, given]
        timeout, log = min((hook.timeout or 0) / 1000, self._limits.timeout or 86_400), Log()
        with Process(argv, cwd=self.folder, env=self._home.env) as process:
            log.follow(process.stdout)
            ending = process.poll(timeout)
        log.close()
        if ending is None or ending.code:
            how = (
                f"failed ({ending})" if ending else f"timed out after {show_duration(timeout)}, and was ended"
            )
            raise Broken(f"The {name} hook {how}: {hook}\n{log.tail(20)}".rstrip())
        self.leaks += ending.leaks
        return f"It ran: {hook}"

    def reread(self) -> Manifest:
        """Read the installed manifest again."""
        self.manifest = self.listing.manifest or read_manifest(self.folder / FILE_NAME)[0]
        return self.manifest

    def _reload(self) -> str:
        if self.reread().hook("onActivate"):
            self.run_hook("onActivate")
        return f"The extension is installed, with {count(len(self._adapters()), 'adapter')}."

    def detect(self) -> str:
        """Find the command of each local adapter, and set `backends`."""
        adapters = {adapter.id: adapter for adapter in self._adapters()}
        for name in self.listing.adapters:
            if name not in adapters:
                has = ", ".join(adapters) or "none"
                raise Broken(
                    f'The index names the adapter "{name}", which the manifest lacks. It has: {has}.'
                )
        if not adapters:
            raise NothingToDo("The extension has no ACP adapter.")
        installs = bool(self.manifest and self.manifest.hook("onInstall"))
        self.backends = [
            self._backend(adapter, installs) for adapter in adapters.values() if adapter.is_local
        ]
        return f"Found: {', '.join(adapters)}."

    def _backend(self, adapter: Adapter, installs: bool) -> Backend:
        argv = tuple(self._home.resolve(adapter, self.folder, installs=installs))
        launch = Launch(argv, self.folder, self._home.env | adapter.env)
        return Backend(adapter.id, adapter.name, self.listing.name, launch)

    def _talk(self, exchange: Callable[[AgentClient], str]) -> str:
        if not self._adapters():
            raise NothingToDo("The extension has no ACP adapter.")
        heard = []
        for backend in self.backends:
            self._require_consent()
            try:
                self.last_client = self._clients.get(backend.id) or self._start(backend)
                heard.append(f"{backend.id}: {exchange(self.last_client)}")
            except (CannotStart, AssertionError) as error:
                raise Broken(f"{backend.id}: {error}") from None
        if remote := [adapter for adapter in self._adapters() if not adapter.is_local]:
            raise Unproven(
                f'"{remote[0].id}" uses {remote[0].connection_type}, and Tiercel speaks only stdio.'
            )
        return "\n".join(heard)

    def _start(self, backend: Backend) -> AgentClient:
        """It stays up for the later links, since a start is what costs."""
        self._clients[backend.id] = backend.connect(self._limits.timeout)
        self._closing.callback(
            lambda: self.leaks.extend(self._clients.pop(backend.id).close(timeout=2).leaks)
        )
        return self._clients[backend.id]


def _converse(client: AgentClient) -> str:
    return f"It said {mask(conversation.get_answer(client, client.new_session()))[:80]!r}."
