"""The checks of a valid call: `dry-run`, `confirmation` and `proxy`."""

import re
import socket
from collections.abc import Callable, Sequence

from tiercel.cli import watching
from tiercel.cli.contract import arguments, symptoms
from tiercel.cli.contract.crawler import Command
from tiercel.cli.contract.guarded_runner import GuardedRunner
from tiercel.cli.contract.outcome import CRASH, CheckBuilder, Outcome
from tiercel.cli.contract.usage_errors import complaint, only_shows_help
from tiercel.cli.help.model import mentions
from tiercel.cli.result import Result, parse_json
from tiercel.config.cli import Program

_QUESTION = re.compile(r"\bconfirm|are you sure|[\[(]y(?:es)?/no?[\])]", re.IGNORECASE)
_WANTS_MORE = re.compile(r"\b(?:required?s?|missing|specify|provide|accepts \d)\b", re.IGNORECASE)
_ASKS_FOR_JSON = re.compile(r"--json\b|-\w+[ =]json(?!\S)")
_FORMAT_FLAGS = ("--format", "--output", "--output-format")


def _first_accepted(
    command: Command, run: Callable[[list[str]], Result], is_accepted: Callable[[Result], bool]
) -> tuple[list[str], Result]:
    """The first call that gets past the command's parser or has effects. Failing that, the first of all."""
    refused = []
    for words in arguments.valid_calls(command):
        result = run(words)
        if result.effects or result.cut_short or is_accepted(result):
            return words, result
        refused.append((words, result))
    return refused[0]


def _asks_to_confirm(table: Program, command: Command, result: Result) -> bool:
    confirm, said = table.confirm, complaint(result, command)
    asks = mentions(said, confirm.flag) or _QUESTION.search(said) or (confirm.type and confirm.type in said)
    return result.exit_code == confirm.exit or bool(result.exit_code and asks)


def _may_be_our_fault(command: Command, result: Result, flag: str) -> bool:
    """Whether it may have failed for its arguments, which the user did not give, and not for `flag`."""
    said = complaint(result, command)
    is_explained = mentions(said, flag) or CRASH.search(said)
    if not result.exit_code or command.declared.example is not None or is_explained:
        return False
    return arguments.is_guessing(command) or bool(_WANTS_MORE.search(said))


def _ask_for_example(check: CheckBuilder, command: Command, result: Result) -> None:
    hint = arguments.fix_hint(command, "example")
    check.unproven(f"ended with {result.ending}, perhaps because of its arguments. {hint}", result)


def check_dry_run(table: Program, command: Command, runner: GuardedRunner, *, place: int) -> Outcome:
    """Check that a dry run succeeds with no side effects. The flag goes after `place` words of the path."""
    path, flag = command.path, table.dry_run_flag
    check = CheckBuilder("dry-run", path)

    def run(words: Sequence[str], *more: str) -> Result:
        kept = [word for word in words if word not in (table.confirm.flag, flag)]
        return runner.run([*path[:place], flag, *path[place:], *more, *kept])

    words, result = _first_accepted(
        command, run, lambda one: not one.exit_code or _asks_to_confirm(table, command, one)
    )
    check.add_call(result)
    if result.cut_short or result.effects:
        return check.finish("")
    if _asks_to_confirm(table, command, result):
        text = f"wants {table.confirm.flag} ({result.ending}), which a dry run must not need"
        check.fail("asks for confirmation", text, result)
    elif _may_be_our_fault(command, result, flag):
        _ask_for_example(check, command, result)
    elif result.exit_code:
        check.fail(f"fails with {result.ending}", f"did not succeed: it ended with {result.ending}", result)
    elif only_shows_help(result, command):
        check.unproven(f"{result.command} only printed its help. {arguments.fix_hint(command, 'example')}")
    elif asking := _ask_for_json(command, words):
        _expect_json(check, result := run(words, *asking))
    elif command.declared.json or _ASKS_FOR_JSON.search(" ".join(words)):
        _expect_json(check, result)
    return check.finish(f"{result.command} succeeds, with no write and no network attempt.")


def _ask_for_json(command: Command, words: Sequence[str]) -> list[str]:
    for option in command.page.options if command.page and not _ASKS_FOR_JSON.search(" ".join(words)) else ():
        if option.name == "--json" and not option.value:
            return [option.name]
        for choice in option.choices if option.name in _FORMAT_FLAGS else ():
            if choice.lower() == "json":
                return [option.name, choice]
    return []


def _expect_json(check: CheckBuilder, result: Result) -> None:
    if not check.add_call(result):
        return
    if result.exit_code:
        text = f"did not succeed: it ended with {result.ending}"
        check.fail(f"fails with {result.ending} when asked for JSON", text, result)
        return
    try:
        parse_json(result.stdout)
    except ValueError as error:
        check.fail("prints no valid JSON", f"printed no valid JSON: {error}", result)


def check_confirmation(table: Program, command: Command, runner: GuardedRunner) -> Outcome:
    """Check that a high-risk command refuses to run without its confirmation flag, and starts with it."""
    check, confirm = CheckBuilder("confirmation", command.path), table.confirm
    if not (command.page and mentions(command.page.text, confirm.flag)):
        check.fail(
            f"help lacks {confirm.flag}",
            f"The command is high-risk, but its help does not show {confirm.flag}",
        )

    def run(words: Sequence[str], *more: str) -> Result:
        kept = [word for word in words if word not in (confirm.flag, table.dry_run_flag)]
        return runner.run([*command.path, *more, *kept], copy=bool(more))

    words, refusal = _first_accepted(command, run, lambda one: one.exit_code in (0, confirm.exit))
    if not check.add_call(refusal):
        return check.finish("")
    if refusal.exit_code != confirm.exit:
        if _may_be_our_fault(command, refusal, confirm.flag) and not _asks_to_confirm(
            table, command, refusal
        ):
            _ask_for_example(check, command, refusal)
        else:
            text = f"lacks {confirm.flag}, but ended with {refusal.ending}, not {confirm.exit}"
            check.fail(f"{refusal.ending} without {confirm.flag}", text, refusal)
    elif confirm.type and not re.search(rf'"type"\s*:\s*"{re.escape(confirm.type)}"', refusal.output):
        check.fail("prints no JSON error", f'printed no JSON error of the type "{confirm.type}"', refusal)
    elif watching.why_unguarded():
        check.unproven(f"The command was not run with {confirm.flag}, since nothing would block its effects")
    else:
        return _really_starts(table, command, check, run(words, confirm.flag))
    return check.finish("")


def _really_starts(table: Program, command: Command, check: CheckBuilder, result: Result) -> Outcome:
    flag, ending = table.confirm.flag, result.ending
    refused = f"The command refuses to run without {flag}."
    if result.effects:  # what becomes of it once the guard has refused it is beside the point
        return check.finish(f"{refused} With it, under the guard, it {result.effects[0]}.")
    check.add_call(result, harmless=False)
    if CRASH.search(result.stderr) or result.exit_code < 0:
        check.fail(f"does not start with {flag}", f"crashed before it did anything ({ending})", result)
    elif _asks_to_confirm(table, command, result):
        check.fail(f"still refuses with {flag}", f"still did not start ({ending})", result)
    elif _may_be_our_fault(command, result, flag):
        _ask_for_example(check, command, result)
    elif result.exit_code:
        check.fail(
            f"{ending} with {flag}", f"did not start: it had no effect, and ended with {ending}", result
        )
    return check.finish(f"{refused} With it, under the guard, it succeeds.")


def check_proxy(table: Program, command: Command, runner: GuardedRunner) -> Outcome:
    """Check that the command connects only through HTTPS_PROXY."""
    check = CheckBuilder("proxy", command.path)
    if why := watching.why_unguarded():
        check.unproven(f"The command was not run: its requests cannot be seen or blocked, as {why}")
        return check.finish("")
    with socket.socket() as reserved:  # the guard refuses the connection, so the port need only be ours
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        env = dict.fromkeys(("HTTPS_PROXY", "https_proxy"), f"http://{address}")
        env |= dict.fromkeys(("NO_PROXY", "no_proxy"), "")
        result = _first_accepted(
            command,
            lambda words: runner.run([*command.path, *words], env, copy=True),
            lambda one: one.exit_code != table.usage_exit,
        )[1]
    network = [effect for effect in result.effects if effect.kind == "network"]
    if direct := [effect for effect in network if effect.target != address]:
        text = f"{result.command} bypassed HTTPS_PROXY: it {', '.join(map(str, direct[:10]))}"
        check.fail(list(symptoms.of_effects(direct, "")), text)
    elif not network:
        check.unproven(f"made no request ({result.ending}). {arguments.fix_hint(command, 'example')}", result)
    return check.finish(f"{result.command} connects to HTTPS_PROXY, and to nothing else.")
