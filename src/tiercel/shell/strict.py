"""Rewrites a line so that any step that fails unhandled ends it, with that step's exit code and name.

`set -e` would not do: it ignores `a && b`, `! a`, pipes, substitutions and background jobs, and dash has no
`pipefail`. So each step gets its own check. No line break is added, so line numbers stay right.

A condition is left as the shell reads it, since there a new failure would choose the other branch,
unless that branch fails the line anyway.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from tiercel.shell import handling, runtime
from tiercel.shell.parser import parse
from tiercel.shell.syntax import (
    JUMPS,
    LOOPS,
    BadLine,
    Command,
    Edits,
    Expansion,
    Node,
    Part,
    Pipeline,
    Statement,
    Substitution,
    commands_in,
    in_backticks,
    single_quoted,
)

_LOADING = (".", "source", "eval")
_FOR_A_CONDITION = ' (if it is a condition, write "if ...; then ...; fi")'


class _Outcome(Enum):
    """What becomes of a step's exit code."""

    CHECKED = auto()
    """Nothing, so we add a check."""
    PASSED_ON = auto()
    """It is also that of the group, function or subshell which the step ends."""
    HANDLED = auto()
    """The line looks at it."""


class _Place(Struct, frozen=True):
    """What a failure means somewhere in a line."""

    checked: bool = True
    """False in a condition, and after `set +e`."""
    leave: str = "exit"
    """How a failure gets out: "exit", "return", or "break" from a loop of ours that runs once."""
    loops: int = 1
    jobs: str = "_tiercel_jobs"
    """The variable that lists the background jobs of this shell or subshell."""
    killed: frozenset[str] = frozenset()
    """The jobs that the line has stopped by now."""

    @property
    def unchecked(self) -> "_Place":
        return replace(self, checked=False)

    @property
    def leaving(self) -> str:
        return f"break {self.loops}" if self.leave == "break" else f'{self.leave} "$_tiercel_code"'


def all_must_succeed(line: str, shown: Callable[[str], str] = str) -> str:
    """`shown` turns the text of a step into what a message calls it."""
    statements = parse(line)
    unchecked = handling.named_in_traps(statements)
    while True:  # a function that a condition calls is part of that condition, and so are those that it calls
        rewriter = _Rewriter(line, statements, unchecked, shown)
        text = rewriter.rewritten()
        if rewriter.in_conditions <= unchecked:
            return runtime.definitions_for(text) + text
        unchecked |= rewriter.in_conditions


class _Rewriter:
    def __init__(
        self, line: str, statements: list[Statement], unchecked: set[str], shown: Callable[[str], str]
    ) -> None:
        self._line = line
        self._all = statements
        self._edits = Edits(line)
        self._first_line = 1
        self._in_substitution = False
        self._shown = shown
        self._numbers = count(1)
        commands = list(commands_in(statements))
        self._functions = {one.words[0].literal for one in commands if one.keyword == "function"}
        self._unchecked_functions = unchecked
        self.in_conditions: set[str] = set()
        self._loads_code = any(one.name in _LOADING for one in commands)
        self._has_lines = "\n" in line.strip()
        self._waits = bool(re.search(r"\bwait\b", line))
        self._tracks_jobs = not re.search(r"\bwait\s+[-%]", line)
        self._has_jobs = False
        self._spare = [fd for fd in "9876543" if not re.search(rf"{fd}[<>]|[<>]& *{fd}", line)]
        self._has_exit_trap = bool(re.search(r"(?i)\btrap\b[\s\S]*\b(exit|0)\b", line))
        self._kills = bool(re.search(r"\bp?kill", line))

    def rewritten(self) -> str:
        commands = list(commands_in(self._all))
        is_lone = len(commands) == 1 and not any(_substitutions(commands[0]))
        self._statements(self._all, _Place(), _Outcome.PASSED_ON if is_lone else _Outcome.CHECKED)
        if self._has_jobs and not self._kills and not self._all[-1].ampersand:
            self._edits.insert(self._all[-1].end, '; _tiercel_finish "$?"')
        # The alias reaches code that is parsed later, such as the trap's own.
        return ("alias exit=_tiercel_exit; " if self._has_exit_trap else "") + self._edits.applied()

    def _subshell(self, place: _Place) -> _Place:
        return _Place(place.checked, jobs=f"_tiercel_jobs_{next(self._numbers)}")

    def _name(self, node: Node) -> str:
        text, *more = self._edits.of(node).split("\n")
        number = self._first_line + self._edits.line_of(node.start) - 1
        where = f"line {number}: " if self._has_lines else ""
        return single_quoted(f'{where}"{self._shown(text)}{" ..." if more else ""}"')

    def _statements(self, statements: list[Statement], place: _Place, last: _Outcome) -> None:
        here = place
        for statement, following in zip(statements, [*statements[1:], None], strict=False):
            if statement.ampersand:
                self._background(statement, statement.ampersand, here)
            elif following and handling.is_handled_by(following, self._edits.text):
                self._statement(statement, here, _Outcome.HANDLED)
            elif here.checked and handling.is_guard(statement):
                self._guard(statement, here)
            else:
                self._statement(statement, here, _Outcome.CHECKED if following else last)
            if (errexit := handling.sets_errexit(statement)) is not None:
                here = replace(here, checked=errexit and place.checked)
            here = replace(here, killed=here.killed | handling.killed_by(statement, self._edits.text))

    def _statement(self, statement: Statement, place: _Place, outcome: _Outcome) -> None:
        for number, pipeline in enumerate(statement.pipelines):
            later = statement.operators[number:]
            is_handled = outcome is _Outcome.HANDLED or "||" in later
            asks = handling.is_question(pipeline.commands[-1])
            is_condition = (
                (later[0] == "&&" and (asks or not handling.complains(statement))) if later else asks
            )
            if pipeline.negated and is_handled:
                is_condition = not handling.complains(statement)
            if not place.checked or (is_handled and is_condition):
                self._pipeline(pipeline, place.unchecked, _Outcome.HANDLED)
            elif is_handled:
                self._pipeline(pipeline, place, _Outcome.HANDLED)
            elif (outcome is _Outcome.PASSED_ON and not later) or self._needs_no_check(pipeline, place):
                self._pipeline(pipeline, place, _Outcome.PASSED_ON)
            else:
                self._check(pipeline, place, _FOR_A_CONDITION if asks and later else "")

    def _needs_no_check(self, pipeline: Pipeline, place: _Place) -> bool:
        command = pipeline.commands[0]
        return not pipeline.bars and (command.name in (*JUMPS, "function") or self._reaps(command, place))

    def _reaps(self, command: Command, place: _Place) -> bool:
        return handling.waits_for_killed(command, place.killed, self._edits.text)

    def _guard(self, statement: Statement, place: _Place) -> None:
        # So that the last turn of `for ...; do grep -q bad "$f" && exit 1; done` does not fail the loop.
        before, after = ("{ ", "; :; }") if handling.is_well_if_not_taken(statement) else ("", "")
        self._edits.insert(statement.start, before)
        for pipeline in statement.pipelines[:-1]:
            self._pipeline(pipeline, place.unchecked, _Outcome.HANDLED)
        self._pipeline(statement.pipelines[-1], place, _Outcome.CHECKED)
        self._edits.insert(statement.end, after)

    def _background(self, statement: Statement, ampersand: Node, place: _Place) -> None:
        if not self._tracks_jobs:
            return
        # Whatever we put around a program would get the signal that is meant for it.
        last = statement.pipelines[-1]
        is_a_program = bool(last.bars) or not (statement.operators or last.commands[0].keyword)
        if self._waits and not (self._kills and is_a_program):
            uses_pids = self._kills or "$!" in self._line
            self._statement(
                statement, self._subshell(place), _Outcome.PASSED_ON if uses_pids else _Outcome.CHECKED
            )
        self._has_jobs = True
        self._edits.insert(ampersand.end, f' {place.jobs}="${{{place.jobs}-}} $!"; ')

    def _check(self, pipeline: Pipeline, place: _Place, hint: str) -> None:
        name = "''" if pipeline.bars and not pipeline.negated else self._name(pipeline)
        failure = f"{name}{hint and ' ' + single_quoted(hint)}; {place.leaving}"
        before, after = "{ ", f' || {{ _tiercel_failed "$?" {failure}; }}; }}'
        if self._loads_code or self._functions & self._unchecked_functions:
            before += (watch := self._watch(pipeline))  # which `||` would switch off, also from far outside
            after = (
                f"; case $((_tiercel_code = $?)) in (0) {watch and 'set +e'};; "
                f'(*) _tiercel_failed "$_tiercel_code" {failure};; esac; }}'
            )
        self._edits.insert(pipeline.start, before)
        self._pipeline(pipeline, place, _Outcome.CHECKED)
        self._edits.insert(pipeline.end, after)

    def _watch(self, pipeline: Pipeline) -> str:
        """What makes the shell stop at a failure in code that has no checks of ours."""
        command = pipeline.commands[0]
        if pipeline.bars or command.keyword or handling.reads_status(command, self._edits.text):
            return ""
        if command.name in self._functions:
            return "set -e; " if command.name in self._unchecked_functions else ""
        if not (self._loads_code and self._has_lines) or not re.fullmatch(r"[\w.:-]+", command.name):
            return ""
        return "set -e; " if command.name in _LOADING else f"_tiercel_watch {command.name}; "

    def _pipeline(self, pipeline: Pipeline, place: _Place, outcome: _Outcome) -> None:
        if pipeline.negated:
            self._negation(pipeline, place, outcome)
        elif not pipeline.bars:
            self._command(pipeline.commands[0], place, outcome)
        elif handling.needs_its_stages(pipeline, self._edits.text, is_checked=place.checked):
            self._stages(pipeline, place, is_named=place.checked and outcome is _Outcome.CHECKED)
        else:
            for command in pipeline.commands:
                self._command(command, self._subshell(place), _Outcome.PASSED_ON)

    def _negation(self, pipeline: Pipeline, place: _Place, outcome: _Outcome) -> None:
        """`! a` asserts that `a` says no. An `a` that could not run or answer has shown nothing."""
        last = pipeline.commands[-1]
        inner = replace(pipeline, start=pipeline.commands[0].start, negated=False)
        codes = handling.error_codes(last) if place.checked and last.name not in self._functions else ""
        if not codes:
            self._pipeline(inner, place.unchecked, outcome)
            return
        # We leave from outside the `!`, which in BusyBox would negate a `return` too.
        self._edits.insert(pipeline.start, "{ ")
        self._edits.insert(inner.start, "{ ")
        self._pipeline(inner, place.unchecked, outcome)
        self._edits.insert(inner.end, " && _tiercel_code=0 || _tiercel_code=$?; }")
        failure = f'_tiercel_failed "$_tiercel_code" {self._name(pipeline)}; {place.leaving}'
        self._edits.insert(
            pipeline.end, f"; case $_tiercel_code in ({codes}) {failure};; esac; ! _tiercel_status; }}"
        )

    def _stages(self, pipeline: Pipeline, place: _Place, *, is_named: bool) -> None:
        """Each stage reports its exit code on a spare descriptor, to a function that returns the worst."""
        edits = self._edits
        if len(self._spare) < 2:
            raise BadLine(pipeline.start, "checking a pipe needs two of the descriptors 3 to 9. Use fewer.")
        output, codes = self._spare[:2]
        is_read = any(handling.reads_status(command, edits.text) for command in pipeline.commands)
        keep, restore = ("_tiercel_code=$?; ", "_tiercel_status; ") if is_read else ("", "")
        edits.insert(pipeline.commands[0].start, f"{{ {{ {keep}set +e; ")
        for number, command in enumerate(pipeline.commands, 1):
            edits.insert(command.start, f"{{ ( exec {output}>&- {codes}>&-; {restore}")
            self._command(command, self._subshell(place), _Outcome.PASSED_ON)
            joins_stderr = any(edits.of(bar) == "|&" for bar in pipeline.bars[number - 1 : number])
            edits.insert(command.end, f' ){" 2>&1" * joins_stderr}; echo "{number} $?" >&{codes}; }}')
        for bar in pipeline.bars:
            edits.replace(bar, "|")
        names = " ".join(self._name(command) if is_named else "''" for command in pipeline.commands)
        edits.insert(pipeline.end, f" >&{output}; }} {codes}>&1 | _tiercel_pipe {names}; }} {output}>&1")

    def _command(self, command: Command, place: _Place, outcome: _Outcome) -> None:
        edits = self._edits
        if not place.checked and command.name in self._functions:
            self.in_conditions.add(command.name)
        first = self._substitute(command, place)
        # `exit` cannot be handled, and its message would go where the command's output is redirected.
        is_group = bool(command.bodies) and command.keyword not in ("(", "function")
        is_caught = place.checked and is_group and (outcome is _Outcome.HANDLED or bool(command.redirects))
        before, after = ("{ " + first, "; }") if first else ("", "")
        if is_caught and handling.breaks_out(command):
            place = place.unchecked if outcome is _Outcome.HANDLED else place
        elif is_caught:
            place, outcome = replace(place, leave="break", loops=1), _Outcome.PASSED_ON
            before += "{ for _tiercel_once in 1; do "
            after = "; _tiercel_code=$?; done; _tiercel_status; }" + after
        if self._in_substitution and any(redirect.document for redirect in command.redirects):
            # There, bash 5.2.15 drops the first ";" after a here-document. This gives it one to spare.
            before += "{ "
            after = " && _tiercel_code=0 || _tiercel_code=$?; _tiercel_spare=; _tiercel_status; }" + after
        edits.insert(command.start, before)
        if command.name == "wait" and self._tracks_jobs and not self._reaps(command, place):
            edits.replace(command.words[0], f"_tiercel_wait {place.jobs}")
        elif command.name == "exit" and self._has_exit_trap:
            edits.replace(command.words[0], "_tiercel_exit")
        elif trap := handling.exit_trap(command):
            edits.insert(trap.start, "'_tiercel_trapped && :; '")
        self._inside(command, place, outcome)
        for redirect in command.redirects:
            if redirect.operator.startswith("&"):  # dash would put the command in the background
                edits.replace(Node(redirect.start, redirect.start + 1), " ")
                edits.insert(redirect.end, " 2>&1")
        edits.insert(command.end, after)

    def _inside(self, command: Command, place: _Place, outcome: _Outcome) -> None:
        for number, condition in enumerate(command.conditions):
            if assertion := handling.assertion_in(command, number):
                self._statement(assertion, place, _Outcome.HANDLED)
            else:
                self._statements(condition, place.unchecked, _Outcome.PASSED_ON)
        if command.keyword == "function":
            place = _Place(command.words[0].literal not in self._unchecked_functions, "return")
            body = command.bodies[0][0].pipelines[0].commands[0]
            self._substitute(body, place.unchecked)
            self._inside(body, place, _Outcome.PASSED_ON)
            return
        if command.keyword == "(":
            place = self._subshell(place)
        elif command.keyword in LOOPS:
            place, outcome = replace(place, loops=place.loops + 1), _Outcome.CHECKED
        for statements in command.bodies:
            self._statements(
                statements, place, _Outcome.PASSED_ON if outcome is _Outcome.HANDLED else outcome
            )

    def _substitute(self, command: Command, place: _Place) -> str:
        """Rewrite its substitutions. Return assignments that run those whose failure it would lose."""
        first = ""
        found = list(_substitutions(command))
        for substitution, conditions in found:
            is_the_status = len(found) == 1 and not command.name
            if is_the_status or not place.checked:
                self._edits.replace(substitution, self._substitution(substitution, place))
            elif handling.can_run_first(command, substitution, conditions, self._edits.text):
                text = self._substitution(substitution, place)
                variable = f"_tiercel_out_{next(self._numbers)}"
                opening = "".join("${" + re.sub("=$", "-", condition) for condition in conditions)
                first += f"{variable}={opening}{text}{'}' * len(conditions)} && "
                self._edits.replace(substitution, f"${{{variable}}}")
            else:
                self._edits.replace(substitution, self._substitution(substitution, place.unchecked))
        return first

    def _substitution(self, node: Substitution, place: _Place) -> str:
        outer = self._edits, self._first_line, self._in_substitution
        self._in_substitution = True
        if node.inner is not None:
            self._first_line += self._edits.line_of(node.start) - 1
        self._edits = self._edits.afresh() if node.inner is None else Edits(node.inner)
        self._statements(node.body, self._subshell(place), _Outcome.PASSED_ON)
        text = self._edits.applied(node) if node.inner is None else in_backticks(self._edits.applied())
        self._edits, self._first_line, self._in_substitution = outer
        return text


def _substitutions(command: Command) -> Iterator[tuple[Substitution, tuple[str, ...]]]:
    """Each with the conditions under which it runs, as in `${name:-$(...)}`."""

    def within(parts: Sequence[Part], *conditions: str) -> Iterator[tuple[Substitution, tuple[str, ...]]]:
        for part in parts:
            if isinstance(part, Substitution):
                yield part, conditions
            elif isinstance(part, Expansion):
                yield from within(part.parts, *conditions, *filter(None, [part.condition]))

    for word in sorted(command.all_words(), key=lambda word: word.start):
        yield from within(word.parts)
