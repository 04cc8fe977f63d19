"""Reads and validates an extension's manifest, aion-extension.json."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, shown
from tiercel.core.validation import convert, read_json, unusable_character
from tiercel.hub.links import Broken

FILE_NAME = "aion-extension.json"
Text = Annotated[str, Meta(min_length=1)]

_RESERVED = ("aion-", "internal-", "builtin-", "system-")
_TIMEOUTS = {"onInstall": 120_000, "onUninstall": 60_000, "onActivate": 30_000, "onDeactivate": 30_000}
# What the hub's own schema has, beyond the keys that are read here.
_OTHER_KEYS = {
    *("$schema", "description", "author", "icon", "homepage", "apiVersion"),
    *("dependencies", "engine", "i18n", "permissions"),
}
_OTHER_ADAPTER_KEYS = {"description", "icon", "models", "apiKeyFields", "healthCheck", "skillsDirs"}


class Adapter(Struct, frozen=True, rename="camel"):
    """An ACP agent that an extension provides."""

    id: Text
    name: Text
    connection_type: Literal["cli", "stdio", "websocket", "http"] = "cli"
    cli_command: str | None = None
    default_cli_path: str | None = None
    acp_args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    endpoint: str | None = None

    @property
    def is_local(self) -> bool:
        """Whether it is a program on stdio, and not a network endpoint."""
        return self.connection_type in ("cli", "stdio")


class Shell(Struct, frozen=True, rename="camel"):
    """A hook's command."""

    cli_command: Text
    args: tuple[str, ...] = ()


class Hook(Struct, frozen=True):
    """A lifecycle hook: a script or a command."""

    script: str | None = None
    shell: Shell | None = None
    timeout: Annotated[float, Meta(gt=0)] | None = None
    """In milliseconds."""

    def __str__(self) -> str:
        return shlex.join([self.shell.cli_command, *self.shell.args]) if self.shell else f"node {self.script}"


class Contributes(Struct, frozen=True, rename="camel"):
    """What an extension adds to the app."""

    acp_adapters: tuple[Adapter, ...] = ()


class Manifest(Struct, frozen=True, rename="camel"):
    """The keys of a manifest that an install uses."""

    name: str
    display_name: Text
    version: Text
    contributes: Contributes
    lifecycle: dict[str, Any] = {}

    def hook(self, name: str) -> Hook | None:
        """The named hook, with its default timeout filled in."""
        if (given := self.lifecycle.get(name)) is None:
            return None
        where = f"{FILE_NAME}: lifecycle.{name}"
        hook = Hook(given) if isinstance(given, str) else convert(given, Hook, where)
        return Hook(hook.script, hook.shell, hook.timeout or _TIMEOUTS[name])


def read_manifest(path: Path) -> tuple[Manifest, list[str]]:
    """Read a manifest, and return it with its warnings. Raises `Broken` if it is invalid."""
    try:
        data = read_json(path, limit=MIB)
        refuse_unusable_text(data, shown(path))
        manifest = convert(data, Manifest, shown(path))
        mistakes = list(_mistakes(manifest))
    except UsageError as error:
        raise Broken(str(error).replace(shown(path), path.name)) from None
    if mistakes:
        raise Broken("\n".join(f"{path.name}: {mistake}" for mistake in mistakes))
    return manifest, [f"{path.name}: {warning}" for warning in _warnings(data, manifest)]


def refuse_unusable_text(data: object, where: str) -> None:
    """Raise `UsageError` if a string in the data cannot be used as text."""
    if char := unusable_character(data):
        raise UsageError(f"{where}: has \\u{ord(char):04x}, which is not a character of text. Remove it.")


def _mistakes(manifest: Manifest) -> Iterator[str]:
    if not re.fullmatch(r"[a-z0-9-]{2,64}", manifest.name):
        yield f'the name "{manifest.name}" must be 2 to 64 lower-case letters, digits or hyphens.'
    elif manifest.name.startswith(_RESERVED):
        yield f'the name "{manifest.name}" must not begin with {", ".join(_RESERVED)}.'
    seen = set()
    for adapter in manifest.contributes.acp_adapters:
        if adapter.id in seen:
            yield f'two adapters have the id "{adapter.id}".'
        seen.add(adapter.id)
        if adapter.is_local and not f"{adapter.cli_command or ''}{adapter.default_cli_path or ''}".strip():
            yield f'the adapter "{adapter.id}" needs a cliCommand or a defaultCliPath.'
        if not adapter.is_local and not adapter.endpoint:
            yield f'the adapter "{adapter.id}" needs an endpoint.'
    for name in _TIMEOUTS:
        if (hook := manifest.hook(name)) and (mistake := _hook_mistake(hook)):
            yield f"lifecycle.{name} {mistake}"


def _hook_mistake(hook: Hook) -> str | None:
    if hook.shell:
        allowed = hook.shell.cli_command in ("bun", "bunx")
        return None if allowed else f'runs "{hook.shell.cli_command}", but only bun and bunx are allowed.'
    if not hook.script:
        return "needs a script or a shell."
    return f'names "{hook.script}", which is outside the extension.' if escapes(hook.script) else None


def escapes(name: str) -> bool:
    """Whether a relative path, as any platform reads it, leads out of its folder."""
    path, depth = PureWindowsPath(name), 0
    for part in path.parts:
        depth += -1 if part == ".." else 1
        if depth < 0:
            return True
    return bool(path.anchor)


def _warnings(data: dict[str, Any], manifest: Manifest) -> Iterator[str]:
    unknown = [key for key in data if key not in _OTHER_KEYS and key not in Manifest.__struct_encode_fields__]
    unknown += [f"lifecycle.{key}" for key in manifest.lifecycle if key not in _TIMEOUTS]
    for adapter in data["contributes"].get("acpAdapters", ()):
        known = _OTHER_ADAPTER_KEYS.union(Adapter.__struct_encode_fields__)
        unknown += [f"acpAdapters[].{key}" for key in adapter if key not in known]
    if unknown:
        yield f"the hub's schema does not have {', '.join(dict.fromkeys(unknown))}."
    if not re.fullmatch(r"\d+\.\d+\.\d+(-[\w.]+)?", manifest.version):
        yield f'the version "{manifest.version}" is not of the form 1.2.3.'
