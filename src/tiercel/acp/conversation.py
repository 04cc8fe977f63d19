"""The shortest proof that an agent works: a handshake, a session and a streamed answer."""

from tiercel.acp import rules
from tiercel.acp.client import LOGIN_REQUIRED, VERSION, AgentClient, LoginRequired
from tiercel.acp.connection import AgentError
from tiercel.acp.session import Session
from tiercel.acp.traffic import describe
from tiercel.core.errors import Unproven

PROMPT = "Reply with the word OK, and use no tools."
# Violating one of these breaks a real client. The other rules are for `tiercel acp check`.
_VITAL = (rules.CLEAN_STDOUT, rules.UTF8, rules.ONE_LINE, rules.ONE_REPLY, rules.REPLY_FORM, rules.SCHEMA)


def assert_valid(client: AgentClient) -> None:
    """Fail if the agent has violated a rule that would break a real client."""
    if broken := [finding for finding in client.findings.all() if finding.rule in _VITAL]:
        raise AssertionError(describe(broken[:3]))
    if unread := client.connection.unread:
        raise Unproven(f"{unread}.")


def shake_hands(client: AgentClient) -> str:
    """Initialize the agent, and return its name and version."""
    result = client.initialize()
    assert_valid(client)
    if (version := result.get("protocolVersion")) != VERSION:
        raise AssertionError(f"Asked for version {VERSION} of the protocol, the agent returned {version}.")
    info = result.get("agentInfo") or {}
    return f"{info.get('name', 'The agent')} {info.get('version', '')}".rstrip()


def get_answer(client: AgentClient, session: Session) -> str:
    """Send a short prompt, and return the streamed text."""
    try:
        turn = session.prompt(PROMPT)
    except AgentError as error:
        if error.code == LOGIN_REQUIRED:
            raise LoginRequired(client.login_help(error)) from None
        raise
    assert_valid(client)
    if not turn.text:
        raise AssertionError(f'The turn ended with "{turn.stop_reason}" without streaming any text.')
    return turn.text
