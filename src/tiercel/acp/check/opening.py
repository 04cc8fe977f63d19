"""The first handshake, session and turn, on a cold HOME. Every other probe depends on them."""

import re

from tiercel.acp import rules
from tiercel.acp.check.bench import Bench, probe
from tiercel.acp.client import CLIENT_INFO, LOGIN_REQUIRED, METHOD_NOT_FOUND, VERSION, LoginRequired
from tiercel.acp.connection import AgentError, NoAnswer
from tiercel.acp.host import INVALID_PARAMS
from tiercel.acp.rules import Rule
from tiercel.acp.session import Session
from tiercel.acp.traffic import dig
from tiercel.core import platform
from tiercel.core.errors import Unproven
from tiercel.core.process import CannotStart
from tiercel.core.verdicts import Verdict

_LOGIN_WORDS = r"(?i)authenticat|unauthori[sz]ed|\blog(ged)? ?in\b|\bsign(ed)? ?in\b|api[ _-]?key|credential"
_FUTURE = 65535


class Broken(Exception):
    """A rule that the rest depend on has failed."""


def open_up(bench: Bench) -> bool:
    """Whether the other probes can run."""
    ledger = bench.trial.ledger
    try:
        _shake_hands(bench)
        _first_turn(bench, session := _first_session(bench))
        _second_session(bench, session)
    except Broken as broken:
        ledger.halt(Verdict.SKIPPED, f"{broken} failed, and this depends on it.")
    except CannotStart as error:
        ledger.note(Verdict.UNPROVEN, [rules.HANDSHAKE], str(error))
        ledger.halt(Verdict.SKIPPED, "The agent did not start.")
    except LoginRequired as demand:
        bench.hold(rules.LOGIN_CODE)
        ledger.note(Verdict.UNPROVEN, [rules.STOP_REASON], str(demand))
        ledger.halt(Verdict.UNPROVEN, "The agent demands a login.")
    except Unproven as doubt:
        ledger.note(Verdict.UNPROVEN, [rules.STOP_REASON], str(doubt))
        ledger.halt(Verdict.SKIPPED, f"{rules.STOP_REASON.id} is unproven, and this depends on it.")
    else:
        return True
    return False


def _wants_login(error: AgentError) -> bool:
    return error.code == LOGIN_REQUIRED or bool(re.search(_LOGIN_WORDS, f"{error.message} {error.data}"))


def _break(bench: Bench, rule: Rule, error: AssertionError) -> Exception:
    if isinstance(error, AgentError) and _wants_login(error):
        if error.code != LOGIN_REQUIRED:
            bench.fail(
                rules.LOGIN_CODE, f"It seems to want a login, but does not say so with -32000. {error}"
            )
        return LoginRequired(bench.client.login_help(error))
    bench.fail(rule, str(error))
    if isinstance(error, NoAnswer) and not bench.client.connection.ended:
        bench.fail(rules.ONE_REPLY, str(error))
    return Broken(rule.id)


def _shake_hands(bench: Bench) -> None:
    client = bench.start()
    try:
        result = bench.initialize()
    except AssertionError as error:
        if (ending := client.connection.process.poll()) and ending.code == platform.COMMAND_NOT_FOUND:
            raise CannotStart(f"The agent's command was not found. {error}") from None
        raise _break(bench, rules.HANDSHAKE, error) from None
    reply = next(one for one in client.transcript if one.body and "method" not in one.body)
    version, info = result.get("protocolVersion"), result.get("agentInfo")
    sound = type(version) is int and type(result.get("agentCapabilities", {})) is dict
    bench.expect(
        rules.HANDSHAKE, sound, "The result lacks an integer version or a table of capabilities.", reply
    )
    named = all(type(dig(info, key)) is str and dig(info, key) for key in ("name", "version"))
    bench.expect(rules.AGENT_INFO, named, "The result has no agentInfo with a name and a version.", reply)
    if version == VERSION:
        bench.hold(rules.SAME_VERSION)


def _first_session(bench: Bench) -> Session:
    client = bench.client
    try:
        session = bench.session()
    except AssertionError as error:
        if rules.LOGIN_WORKS in client.findings.tested and getattr(error, "code", None) == LOGIN_REQUIRED:
            bench.fail(rules.LOGIN_WORKS, f"authenticate succeeded, but then {error}")
            raise Broken(rules.LOGIN_WORKS.id) from None
        _doubt_version(bench)
        raise _break(bench, rules.NEW_SESSION, error) from None
    bench.hold(rules.NEW_SESSION, *[rules.LOGIN_CODE] * (rules.LOGIN_WORKS in client.findings.tested))
    bench.trial.ledger.note(
        Verdict.SKIPPED, [rules.LOGIN_CODE, rules.LOGIN_WORKS], "The agent demands no login."
    )
    return session


def _other_version(bench: Bench) -> int | None:
    version = dig(bench.client.info, "protocolVersion")
    return version if type(version) is int and version != VERSION else None


def _doubt_version(bench: Bench) -> None:
    if (version := _other_version(bench)) is not None:
        raise Unproven(f"The agent speaks version {version} of the protocol, and Tiercel speaks {VERSION}.")


def _first_turn(bench: Bench, session: Session) -> None:
    scene = bench.scene()
    try:
        session.prompt(scene.prompt)
    except AssertionError as error:
        _doubt_version(bench)
        refused = getattr(error, "code", None) in (METHOD_NOT_FOUND, INVALID_PARAMS)
        if isinstance(error, AgentError) and not (scene.requests or refused or _wants_login(error)):
            raise Unproven(
                f"The first turn failed, perhaps because no model can be reached. {error}"
            ) from None
        raise _break(bench, rules.STOP_REASON, error) from None
    bench.hold(rules.STOP_REASON)
    if (version := _other_version(bench)) is not None:
        text = f"Asked for version {VERSION}, it said {version}, although it then spoke version {VERSION}."
        bench.fail(rules.SAME_VERSION, text, *bench.client.transcript[:2])
    if bench.trial.director and not scene.requests:
        needing = [rule for rule in rules.RULES.values() if rule.needs_model]
        text = "The agent never gave the prompt to the scripted model. Check its use of {mock_llm.url}."
        bench.trial.ledger.note(Verdict.UNPROVEN, needing, text)
        bench.trial.director = None


def _second_session(bench: Bench, first: Session) -> None:
    try:
        second = bench.session()
    except AssertionError as error:
        raise _break(bench, rules.UNIQUE_SESSIONS, error) from None
    if second is first:  # the watch has reported it
        raise Broken(rules.UNIQUE_SESSIONS.id)


@probe(rules.OWN_VERSION)
def future_version(bench: Bench) -> None:
    bench.stop_watching()  # it may now speak a later version
    # `info` is what an agent that also speaks version 2 requires.
    params = {
        "protocolVersion": _FUTURE,
        "clientCapabilities": {},
        "clientInfo": CLIENT_INFO,
        "info": CLIENT_INFO,
    }
    call = bench.start().call("initialize", params)
    with bench.blaming(rules.OWN_VERSION):
        version = call.result(bench.trial.timeout).get("protocolVersion")
    sound = type(version) is int and VERSION <= version < _FUTURE
    bench.expect(
        rules.OWN_VERSION,
        sound,
        f"Asked for version {_FUTURE}, it said {version!r}.",
        call.request,
        call.reply,
    )
    bench.retire()
