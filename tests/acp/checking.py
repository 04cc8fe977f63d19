from tests.limits import WINDOWS
from tiercel.acp.launch import FAKE
from tiercel.acp.rules import EXIT_ON_SIGTERM

NEVER_HERE = {EXIT_ON_SIGTERM.id.removeprefix("ACP-")} if WINDOWS else set()
"""The rules that this system cannot test."""


def check_fake(project, *faults, model=True, options=()):
    flags = [f"--fault={fault}" for fault in faults] + ["--model-url", "{mock_llm.url}"] * model
    return project.tiercel("acp", "check", "--json", "--authenticate", "fake", *options, "--", *FAKE, *flags)


def with_verdict(outcome, verdict):
    return {id.removeprefix("ACP-") for id, check in outcome.checks.items() if check["verdict"] == verdict}


def failed(outcome):
    return with_verdict(outcome, "failed")
