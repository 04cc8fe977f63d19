"""The checks that a wrong call is refused: `missing-argument` and `foreign-flag`."""

import re
from collections.abc import Sequence

from tiercel.cli.contract import arguments
from tiercel.cli.contract.crawler import Command
from tiercel.cli.contract.guarded_runner import GuardedRunner
from tiercel.cli.contract.outcome import CheckBuilder, Outcome
from tiercel.cli.help import parse_help
from tiercel.cli.help.layout import plain_lines, take_usage
from tiercel.cli.help.model import Argument, mentions
from tiercel.cli.result import Result
from tiercel.config.cli import Program

_BAD_VALUE = re.compile(
    r"invalid|not (?:a )?valid|must be|does not exist|no such file|is a (?:dir|file)", re.I
)


def complaint(result: Result, command: Command) -> str:
    """What it printed beyond its usage and help, which name every argument anyway."""
    lines = plain_lines(result.output)
    if any(line.lstrip().lower().startswith("usage") for line in lines):
        take_usage(lines, command.path)
    known = {line.strip() for line in command.page.text.split("\n")} if command.page else set()
    said, in_list = [], False
    for text in map(str.strip, lines):
        if text and (in_list or text not in known):  # clap lists what is missing just as its help does
            said.append(text)
        in_list = bool(text) and (in_list or (text.endswith(":") and text not in known))
    return "\n".join(said)


def _wrong_exit(table: Program, result: Result) -> str:
    return f"ended with {result.ending}, not the usage code {table.usage_exit}"


def _names(text: str, spellings: Sequence[str]) -> bool:
    def plain(words: str) -> str:
        return words.lower().replace("_", "-")

    return any(mentions(plain(text), plain(name)) for name in spellings) or not spellings


def check_missing_arguments(table: Program, command: Command, runner: GuardedRunner) -> Outcome:
    """Check that omitting each required argument gives a usage error that names it."""
    check, required = CheckBuilder("missing-argument", command.path), arguments.required_of(command)
    probed = [argument for argument in required if argument.certain]
    for argument in probed:
        # A positional argument cannot be left out without those after it.
        place = next(at for at, one in enumerate(required) if one is argument)
        given = required[:place] + [one for one in required[place + 1 :] if one.flag or argument.flag]
        result = _leave_out(table, command, runner, argument, given)
        if not check.add_call(result):
            continue
        said = complaint(result, command)
        code_is_right = result.exit_code == table.usage_exit
        # Where an earlier argument takes any number of values, the program cannot tell which is missing.
        rivals = [one.name for one in given if not (one.flag or argument.flag) and "..." in one.values[0]]
        named = _names(said, argument.spellings) or (rivals and _names(said, rivals))
        if code_is_right and (named or only_shows_help(result, command)):
            continue
        if result.exit_code and arguments.is_made_up(command, given) and _rejects_a_value(said, argument):
            check.unproven(f"refused a made-up value. {arguments.fix_hint(command, 'required')}", result)
        elif code_is_right:
            check.fail(f"error omits {argument.name}", f"does not name the missing {argument.name}", result)
        else:
            text = f"lacks {argument.name}, but {_wrong_exit(table, result)}"
            check.fail(f"{result.ending} without {argument.name}", text, result)
    return check.finish(f"The command requires {', '.join(argument.name for argument in probed)}.")


def only_shows_help(result: Result, command: Command) -> bool:
    """Whether the call printed the command's help and nothing else."""
    return command.page is not None and parse_help(result.output).text == command.page.text


def _rejects_a_value(said: str, missing: Argument) -> bool:
    return bool(_BAD_VALUE.search(said) or "tiercel-probe" in said) and not (
        missing.spellings and _names(said, missing.spellings) and re.search(r"(?i)missing|required", said)
    )


def _leave_out(
    table: Program, command: Command, runner: GuardedRunner, missing: Argument, given: list[Argument]
) -> Result:
    for words in arguments.calls_with(given):
        result = runner.run([*command.path, *words])
        if result.effects or not _rejects_a_value(complaint(result, command), missing):
            break
    else:
        # Some parsers name all that is missing at once, so the other options may stay out too.
        fewest = [one for one in given if not (one.flag or missing.flag)]
        bare = runner.run([*command.path, *arguments.words_for(fewest)])
        if bare.exit_code == table.usage_exit and _names(complaint(bare, command), missing.spellings):
            return bare
    if not words and command.page and not result.effects and only_shows_help(result, command):
        for flag in table.harmless_flags:
            if (option := command.page.option(flag)) and not option.value:
                return runner.run([*command.path, flag])
    return result


def foreign_flags(table: Program, command: Command) -> list[str]:
    """The configured flags that this command does not have."""
    if not (page := command.page) or page.is_group:
        return []
    return [flag for flag in table.foreign_flags if not page.option(flag.split("=")[0])]


def check_foreign_flags(table: Program, command: Command, runner: GuardedRunner) -> Outcome:
    """Check that the command rejects each flag that it does not have."""
    check, flags = CheckBuilder("foreign-flag", command.path), foreign_flags(table, command)
    for flag in flags:
        name = flag.partition("=")[0]
        for words in arguments.valid_calls(command):
            result = runner.run([*command.path, *words, flag])
            named = _names(complaint(result, command), [name, name.lstrip("-")])
            if named or result.exit_code != table.usage_exit:
                break
        if not check.add_call(result) or (named and result.exit_code == table.usage_exit):
            continue
        if result.exit_code != table.usage_exit:
            text = f"did not reject {name}: it {_wrong_exit(table, result)}"
            check.fail(f"{result.ending} with {name}", text, result)
        elif arguments.is_guessing(command):
            check.unproven(
                f"refused something other than {name}. {arguments.fix_hint(command, 'example')}", result
            )
        else:
            check.fail(f"error omits {name}", f"gave a usage error that does not name {name}", result)
    return check.finish(f"The command rejects {', '.join(flags)}.")
