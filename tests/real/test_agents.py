"""`acp check` against real agents, offline: it finds what is known to be wrong, and nothing else."""

import json
import platform

from devtools.isolation import rerun_isolated
from devtools.peers import conda_env, npm_packages

MOST_START_UPS = 20


def opencode():
    machine = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
    program = npm_packages("opencode", "opencode-ai@1.18.33") / f"opencode-linux-{machine}/bin/opencode"
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": "{mock_llm.url}/v1", "apiKey": "dummy"},
        "models": {"mock": {}},
    }
    settings = {
        "model": "mock/mock",
        "small_model": "mock/mock",
        "enabled_providers": ["mock"],
        "permission": {"edit": "ask", "bash": "ask"},
        "provider": {"mock": provider},
    }
    off = [
        "AUTOUPDATE",
        "MODELS_FETCH",
        "DEFAULT_PLUGINS",
        "LSP_DOWNLOAD",
        "SHARE",
        "CLAUDE_CODE",
        "EXTERNAL_SKILLS",
    ]
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in off}
    env |= {
        "OPENCODE_PURE": "1",
        "npm_config_offline": "true",
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
    }
    return table([program, "acp"], env, {})


def qwen():
    program = npm_packages("qwen-code", "@qwen-code/qwen-code@0.24.4") / ".bin/qwen"
    env = {
        "PATH": f"{conda_env('node22', 'nodejs=22')}:/usr/bin:/bin",
        "OPENAI_BASE_URL": "{mock_llm.url}/v1",
        "OPENAI_API_KEY": "dummy",
        "OPENAI_MODEL": "mock",
        "METADATA_SERVER_DETECTION": "none",
    }
    settings = {
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
        "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
        "tools": {"approvalMode": "default"},
    }
    return table(
        [program, "--acp", "--auth-type", "openai"], env, {".qwen/settings.json": json.dumps(settings)}
    )


def table(argv, env, files):
    lines = ["[agent.real]", f"run = {json.dumps(list(map(str, argv)))}"]
    for title, values in (("env", env), ("files", files)):
        lines += [f"{title}.{json.dumps(key)} = {json.dumps(value)}" for key, value in values.items()]
    return "\n".join(lines)


def check(project, config):
    project.config(config)
    outcome = project.tiercel("acp", "check", "--json", timeout=600)
    assert not project.processes()
    assert not list(project.temp.iterdir())
    return outcome, {id: one["message"] for id, one in outcome.checks.items() if one["verdict"] == "failed"}


def assert_the_rest_holds(outcome):
    verdicts = {id: one["verdict"] for id, one in outcome.checks.items()}
    assert "unproven" not in verdicts.values(), outcome
    for id in (
        "TRANSPORT-001",
        "TRANSPORT-002",
        "SCHEMA-001",
        "CANCEL-002",
        "CANCEL-003",
        "LINE-001",
        "LOAD-001",
    ):
        assert verdicts[f"ACP-{id}"] == "passed"


# Both SDKs drop a bad line without the error that JSON-RPC asks for.
SILENT_ON_GARBAGE = {"ACP-INFO-PARSE-001", "ACP-INFO-INVALIDREQ-001"}


def test_opencode(request, project):
    config = opencode()
    if rerun_isolated(request):
        return
    outcome, failed = check(project, config)
    assert outcome.code == 1
    assert "fs/write_text_file" in failed.pop("ACP-CLIENTCAP-001")
    cancels = [line for line in failed.pop("ACP-CANCEL-001").splitlines() if line.startswith("Cancelled")]
    assert cancels == ["Cancelled right after the prompt, the turn returned error -32603."]
    assert "end_turn" in failed.pop("ACP-STOP-001")
    assert '"locations":[{"path":"tiercel-' in failed.pop("ACP-PROMPT-004")
    assert "invalid cursor" in failed.pop("ACP-LIST-003")
    for id in ("ACP-SHUTDOWN-001", "ACP-SHUTDOWN-002"):
        assert "during a tool. 1 process outlived" in failed.pop(id)
    assert failed.keys() == SILENT_ON_GARBAGE
    assert_the_rest_holds(outcome)


def test_qwen(request, project):
    config = qwen()
    if rerun_isolated(request):
        return
    outcome, failed = check(project, config)
    assert outcome.code == 0
    assert "craft/drainMidTurnQueue" in failed.pop("ACP-EXT-003")
    assert "when idle. 2 processes outlived" in failed.pop("ACP-SHUTDOWN-002")
    assert "end_turn" in failed.pop("ACP-STOP-001")
    assert "-32603" in failed.pop("ACP-PARAMS-001")
    assert "never marked in_progress" in failed.pop("ACP-TOOL-001")
    assert failed.keys() == SILENT_ON_GARBAGE
    assert outcome.layers["acp real"]["longest_line"] > 550_000
    assert outcome.checks["ACP-CANCEL-001"]["verdict"] == "passed"
    assert_the_rest_holds(outcome)
