"""Finds the arguments that a command hands to a shell as code, so that values stay text in there too."""

import re
from collections.abc import Sequence

SAME_SHELL = ("eval", "trap", "alias")
PRINTING = ("echo", "printf")
_SHELLS = {"sh", "ash", "dash", "bash", "ksh", "mksh", "zsh"}
_WITH_DASH_C = {"su", "runuser", "flock", "script", "npm", "npx"}
_SSH_OPTION_WITH_A_VALUE = r"-[46AaCfGgKkMNnqsTtVvXxYy]*[BbcDEeFIiJLlmOoPpQRSWw]"


def code_in(words: Sequence[str]) -> range:
    """Which of a command's words are code. Several are joined with spaces, as `eval` and `ssh` do."""
    names = [_name(word) for word in words]
    if not names or names[0] in (*PRINTING, "grep"):
        return range(0)
    if names[0] in SAME_SHELL:
        first = 2 if list(words[1:2]) == ["--"] else 1
        return range(first, len(words) if names[0] == "eval" else min(first + 1, len(words)))
    for at, name in enumerate(names):
        if name == "ssh" and (at == 0 or names[0] in ("exec", "env", "timeout", "sshpass")):
            return range(_after_ssh_options(words, _after_ssh_options(words, at + 1) + 1), len(words))
        if name in _SHELLS and (at == 0 or words[at] == name or re.search(r"bin[/\\]", words[at])):
            flags, operand = _shell_options(words, at + 1)
            if "c" in flags:
                return range(operand, min(operand + 1, len(words)))
        if name == "-c" and names[0] in _WITH_DASH_C:
            return range(at + 1, min(at + 2, len(words)))
    return range(0)


def code_for_windows_shells(words: Sequence[str]) -> range:
    """Which of a command's words cmd.exe, PowerShell or WSL's shell joins and reads as code."""
    lowered = [word.lower() for word in words]
    for at, name in enumerate(map(_name, lowered)):
        rest = lowered[at + 1 :]
        is_a_file = any(re.fullmatch(r"-f(ile)?", word) for word in rest)
        is_a_command = any(re.fullmatch(r"[-/](k|c(om.*)?)", word) for word in rest)
        if (
            (name in ("cmd", "%comspec%", "pwsh") and is_a_command)
            or (name == "powershell" and (is_a_command or not is_a_file))
            or (name == "wsl" and {"-e", "--exec"}.isdisjoint(rest))
        ):
            return range(at + 1, len(words))
    return range(0)


def _name(program: str) -> str:
    return re.sub(r"(?s).*[/\\]|\.exe\Z", "", program)


def runs_its_input(words: Sequence[str]) -> bool:
    """A shell with no script, here or on another machine."""
    names = [_name(word) for word in words]
    if names[:1] == ["ssh"]:
        remote = " ".join(words[at] for at in code_in(words)).split()
        return not remote or runs_its_input(remote)
    for at, name in enumerate(names):
        if name in _SHELLS and (
            at == 0 or names[0] in ("exec", "env", "sudo", "docker", "podman", "kubectl")
        ):
            flags, operand = _shell_options(words, at + 1)
            return "c" not in flags and ("s" in flags or operand >= len(words))
    return False


def _shell_options(words: Sequence[str], at: int) -> tuple[str, int]:
    """Their letters, and where the first operand is."""
    flags = ""
    while at < len(words) and re.fullmatch(r"[-+][\w-]*", words[at]):
        letters = "" if words[at].startswith("--") else words[at][1:]
        flags += letters
        at += 1 + letters.lower().count("o")
    return flags, at


def _after_ssh_options(words: Sequence[str], at: int) -> int:
    while at < len(words) and words[at].startswith("-"):
        at += 2 if re.fullmatch(_SSH_OPTION_WITH_A_VALUE, words[at]) else 1
    return at
