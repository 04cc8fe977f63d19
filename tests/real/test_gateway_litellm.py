"""Two real releases of LiteLLM. Pinned exactly: 1.82.7 and 1.82.8 were compromised."""

import shutil

import pytest

from devtools.isolation import isolated
from devtools.peers import ROOT, python_env

OLD, NEW = "1.81.14", "1.82.6"
ANTHROPIC = "anthropic-messages"


def litellm(version):
    return str(python_env(f"litellm-{version}", f"litellm[proxy]=={version}", "fastapi==0.136.3") / "litellm")


def parity(project, old, new, *arguments):
    shutil.copytree(
        ROOT / "examples/gateway/litellm",
        project.root,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns(".*"),
    )
    env = {"LITELLM_OLD": litellm(old), "LITELLM_NEW": litellm(new)}
    argv = isolated(["tiercel", "parity", "run", "--json", *arguments], home=project.temp, env=env)
    outcome = project.run(*argv, timeout=900)
    assert outcome.code == 1, outcome
    return outcome.layers["parity run"]


def kinds(layer, cause, case):
    return {
        one["kind"]
        for one in layer["groups"]
        if one["cause"] == cause and f"{ANTHROPIC}/{case}" in one["cases"]
    }


def assert_the_three_faults_are_shared(layer):
    assert kinds(layer, "tool-call", "calls-in-one-chunk-stream") == {"shared"}
    assert kinds(layer, "cut-stream", "cut-stream") == {"shared"}
    assert kinds(layer, "stop-reason", "content-filter") == {"shared"}


def test_the_upgrade(project):
    layer = parity(project, OLD, NEW)
    first = layer["groups"][0]
    assert (first["kind"], first["severity"], first["cause"]) == ("regression", "critical", "tool-arguments")
    assert (first["old"], first["new"], first["right"]) == ({"id": 42}, {}, "old")
    assert kinds(layer, "usage", "text-stream") == {"fix"}
    assert_the_three_faults_are_shared(layer)


@pytest.mark.parametrize("version", [OLD, NEW])
def test_a_version_against_itself_shows_its_faults_and_no_difference(project, version):
    layer = parity(project, version, version)
    assert {group["kind"] for group in layer["groups"]} == {"shared"}
    assert {rate["rate"] for rate in layer["agreement"].values()} == {1}
    assert_the_three_faults_are_shared(layer)


def test_a_provider_that_speaks_anthropic(project):
    layer = parity(project, NEW, NEW, "--model", "anth-up")
    assert {group["kind"] for group in layer["groups"]} == {"shared"}
    assert layer["soundness"]["protocol conversion: images"]["new"]["sound"] > 0
