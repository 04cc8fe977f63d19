"""The first handshake, session and turn, in a fresh HOME. Every other probe depends on them."""

import re

from tiercel.acp import rules
from tiercel.acp.check.tester import Tester, probe
from tiercel.acp.client import CLIENT_INFO, LOGIN_REQUIRED, METHOD_NOT_FOUND, VERSION, LoginRequired
from tiercel.acp.connection import AgentError, NoAnswer
from tiercel.acp.host import INVALID_PARAMS
from tiercel.acp.rules import Rule
from tiercel.acp.session import Session
from tiercel.acp.traffic import dig
from tiercel.core.errors import Unproven
from tiercel.core.verdicts import Verdict
from tiercel.process.supervised import CannotStart

_LOGIN_WORDS = r"(?i)authenticat|unauthori[sz]ed|\blog(ged)? ?in\b|\bsign(ed)? ?in\b|api[ _-]?key|credential"
_FUTURE = 65535


class PrerequisiteFailed(Exception):
    """A rule that the others depend on has failed."""


def start_up(tester: Tester) -> bool:
    """Run the first handshake, session and turn, and return whether the other probes can run."""
    results = tester.run.results
    try:
        _shake_hands(tester)
        _first_turn(tester, session := _first_session(tester))
        _second_session(tester, session)
    except PrerequisiteFailed as broken:
        results.halted = Verdict.SKIPPED, f"{broken} failed, and this depends on it."
    except CannotStart as error:
        results.note(Verdict.UNPROVEN, [rules.HANDSHAKE], str(error))
        results.halted = Verdict.SKIPPED, "The agent did not start."
    except LoginRequired as error:
        tester.passed(rules.LOGIN_CODE)
        results.note(Verdict.UNPROVEN, [rules.STOP_REASON], str(error))
        results.halted = Verdict.UNPROVEN, "The agent requires a login."
    except Unproven as error:
        results.note(Verdict.UNPROVEN, [rules.STOP_REASON], str(error))
        results.halted = Verdict.SKIPPED, f"{rules.STOP_REASON.id} is unproven, and this depends on it."
    else:
        return True
    return False


def _wants_login(error: AgentError) -> bool:
    return error.code == LOGIN_REQUIRED or bool(re.search(_LOGIN_WORDS, f"{error.message} {error.data}"))


def _break(tester: Tester, rule: Rule, error: AssertionError) -> Exception:
    if isinstance(error, AgentError) and _wants_login(error):
        if error.code != LOGIN_REQUIRED:
            tester.fail(
                rules.LOGIN_CODE, f"The agent seems to require a login, but did not return -32000. {error}"
            )
        return LoginRequired(tester.client.login_help(error))
    tester.fail(rule, str(error))
    if isinstance(error, NoAnswer) and not tester.client.connection.ended:
        tester.fail(rules.ONE_REPLY, str(error))
    return PrerequisiteFailed(rule.id)


def _shake_hands(tester: Tester) -> None:
    client = tester.start()
    try:
        result = tester.initialize()
    except AssertionError as error:
        if client.connection.is_command_not_found():
            raise CannotStart(f"The agent's command was not found. {error}") from None
        raise _break(tester, rules.HANDSHAKE, error) from None
    reply = next(one for one in client.transcript if one.body and "method" not in one.body)
    version, info = result.get("protocolVersion"), result.get("agentInfo")
    valid = type(version) is int and type(result.get("agentCapabilities", {})) is dict
    tester.expect(
        rules.HANDSHAKE, valid, "The result lacks an integer version or a capabilities object.", reply
    )
    named = all(type(dig(info, key)) is str and dig(info, key) for key in ("name", "version"))
    tester.expect(rules.AGENT_INFO, named, "The result has no agentInfo with a name and a version.", reply)
    if version == VERSION:
        tester.passed(rules.SAME_VERSION)


def _first_session(tester: Tester) -> Session:
    client = tester.client
    try:
        session = tester.session()
    except AssertionError as error:
        if rules.LOGIN_WORKS in client.findings.tested and getattr(error, "code", None) == LOGIN_REQUIRED:
            tester.fail(rules.LOGIN_WORKS, f"authenticate succeeded, but then {error}")
            raise PrerequisiteFailed(rules.LOGIN_WORKS.id) from None
        _require_our_version(tester)
        raise _break(tester, rules.NEW_SESSION, error) from None
    tester.passed(rules.NEW_SESSION, *[rules.LOGIN_CODE] * (rules.LOGIN_WORKS in client.findings.tested))
    tester.skipped("The agent requires no login.", rules.LOGIN_CODE, rules.LOGIN_WORKS)
    return session


def _other_version(tester: Tester) -> int | None:
    version = dig(tester.client.info, "protocolVersion")
    return version if type(version) is int and version != VERSION else None


def _require_our_version(tester: Tester) -> None:
    if (version := _other_version(tester)) is not None:
        raise Unproven(f"The agent uses protocol version {version}, but Tiercel supports {VERSION}.")


def _first_turn(tester: Tester, session: Session) -> None:
    scenario = tester.scenario()
    try:
        session.prompt(scenario.prompt)
    except AssertionError as error:
        _require_our_version(tester)
        refused = getattr(error, "code", None) in (METHOD_NOT_FOUND, INVALID_PARAMS)
        if isinstance(error, AgentError) and not (scenario.requests or refused or _wants_login(error)):
            raise Unproven(
                f"The first turn failed, perhaps because no model can be reached. {error}"
            ) from None
        raise _break(tester, rules.STOP_REASON, error) from None
    tester.passed(rules.STOP_REASON)
    if (version := _other_version(tester)) is not None:
        text = f"Asked for version {VERSION}, the agent returned {version}, but then used version {VERSION}."
        tester.fail(rules.SAME_VERSION, text, *tester.client.transcript[:2])
    if tester.run.model and not scenario.requests:
        needing = [rule for rule in rules.RULES.values() if rule.needs_model]
        text = "The agent never sent the prompt to the mock LLM server. Check its use of {mock_llm.url}."
        tester.run.results.note(Verdict.UNPROVEN, needing, text)
        tester.run.model = None


def _second_session(tester: Tester, first: Session) -> None:
    try:
        second = tester.session()
    except AssertionError as error:
        raise _break(tester, rules.UNIQUE_SESSIONS, error) from None
    if second is first:  # the monitor has reported it
        raise PrerequisiteFailed(rules.UNIQUE_SESSIONS.id)


@probe(rules.OWN_VERSION)
def future_version(tester: Tester) -> None:
    """Ask for a protocol version that does not exist."""
    tester.stop_monitoring()  # the agent may now use a later version
    params = {"protocolVersion": _FUTURE, "clientCapabilities": {}, "clientInfo": CLIENT_INFO}
    # An agent that also supports version 2 requires `info`.
    call = tester.start().call("initialize", params | {"info": CLIENT_INFO})
    with tester.blaming(rules.OWN_VERSION):
        version = call.result(tester.run.timeout).get("protocolVersion")
    valid = type(version) is int and VERSION <= version < _FUTURE
    text = f"Asked for version {_FUTURE}, the agent returned {version!r}."
    tester.expect(rules.OWN_VERSION, valid, text, call)
    tester.stop()
