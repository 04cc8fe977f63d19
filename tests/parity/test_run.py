"""`parity run` and `parity record`, through the command."""

import itertools
import json
import re
import secrets
import shlex
import shutil
import threading
from contextlib import ExitStack

import pytest

from devtools.peers import ROOT
from tests.llm.exchanges import CHAT, MESSAGES, NAMES, asking, made, saved
from tests.parity.relay import relay
from tiercel.hosts.ports import free_port

JSON = "application/json"


@pytest.fixture
def gateways(project):
    """Starts relays as the old and the new gateway, and configures the project for them."""
    port = free_port()
    with ExitStack() as stack:

        def start(config="", **sides):
            started = {side: stack.enter_context(relay(port, **changes)) for side, changes in sides.items()}
            urls = "".join(f'{side} = "{server.url}"\n' for side, server in started.items())
            project.config(f'[parity]\nmodel = "m"\nupstream_port = {port}\n{urls}{config}')
            return started

        yield start


def replacing(old, new):
    return lambda text: text.replace(old, new)


def run(project, *arguments, **options):
    outcome = project.tiercel("parity", "run", "--json", *arguments, **options)
    (layer,) = outcome.json["layers"]
    return outcome.code, layer


def serious(layer):
    return [(group["kind"], group["cause"]) for group in layer["groups"] if group["severity"] != "minor"]


def test_the_example_shows_its_regression_and_its_fix(project):
    shutil.copytree(ROOT / "examples/gateway", project.root, dirs_exist_ok=True)
    code, layer = run(project)
    assert (code, serious(layer)) == (1, [("regression", "tool-arguments"), ("fix", "stop-reason")])
    first = layer["groups"][0]
    assert (first["severity"], first["old"], first["new"], first["right"]) == (
        "critical",
        {"id": 42},
        {},
        "old",
    )
    assert '{"id": 42}' in layer["checks"][0]["message"]
    assert layer["agreement"]["provider_request"]["rate"] == 1 > layer["agreement"]["tool_processing"]["rate"]
    replayed = project.tiercel(*shlex.split(first["replay"])[1:])
    assert replayed.code == 1
    assert all(
        part in replayed.text for part in ("1 case,", 'old: {"id": 42}', "new: {}", first["suggestion"])
    )
    assert project.processes() == []


def test_a_faithful_gateway_passes_the_whole_corpus(project, gateways):
    gateways(old={}, new={})
    code, layer = run(project)
    assert (code, serious(layer)) == (0, [])
    assert layer["summary"]["cases"] >= 100
    assert {check["id"].partition("/")[0] for check in layer["checks"]} == set(NAMES)
    assert {rate["rate"] for rate in layer["agreement"].values()} == {1}


def test_a_probe_that_misses_stops_everything(project, gateways):
    paid = {"instead": lambda path, body: (200, JSON, made(CHAT, text="That costs money.").response_text)}
    started = gateways(old=paid, new={})
    code, layer = run(project)
    assert (code, layer["verdict"]) == (3, "unproven")
    assert "paid provider" in layer["checks"][0]["message"]
    assert [len(server.seen) for server in started.values()] == [1, 0]


def test_a_later_answer_from_elsewhere_stops_it_too(project, gateways):
    answer = (200, JSON, made(MESSAGES, text="a").response_text)
    started = gateways(new={"instead": lambda path, body: answer if path == "/v1/messages" else None})
    assert run(project, "--protocol", CHAT, "--protocol", MESSAGES)[0] == 3
    assert [path for path, _ in started["new"].seen].count("/v1/messages") == 1


def test_a_404_on_both_sides_is_unproven_and_on_one_a_regression(project, gateways):
    absent = {"instead": lambda path, body: (404, JSON, '{"detail": "no"}') if "messages" in path else None}
    cases = ("--case", f"{CHAT}/text", "--case", f"{MESSAGES}/text")
    gateways(old=absent, new=absent)
    code, layer = run(project, *cases)
    assert (code, layer["counts"]["unproven"], layer["counts"]["passed"]) == (3, 1, 1)
    gateways(old={}, new=absent)
    code, layer = run(project, *cases)
    assert (code, serious(layer)) == (1, [("regression", "refused")])
    gateways(f'protocols = ["{CHAT}", "{MESSAGES}"]', old=absent, new={})
    code, layer = run(project, "--case", f"{MESSAGES}/text")
    assert (code, serious(layer)) == (0, [("fix", "refused")])


def test_a_shared_fault_counts_and_can_be_accepted(project, gateways):
    wrong = {"down": replacing('"content_filter"', '"stop"')}
    gateways(old=wrong, new=wrong)
    case = ("--case", f"{CHAT}/content-filter")
    code, layer = run(project, *case)
    assert (code, layer["verdict"], serious(layer)) == (2, "failed", [("shared", "stop-reason")])
    assert run(project, *case, "--update-baseline")[0] == 0
    assert run(project, "--case", f"{CHAT}/text")[0] == 0
    gateways(old=wrong, new={"down": lambda text: wrong["down"](text).replace("rather", "")})
    assert run(project, *case)[0] == 1
    gateways(old=wrong, new={})
    code, layer = run(project, *case)
    assert (code, "Stale" in layer["checks"][-1]["message"]) == (1, True)


@pytest.mark.parametrize(
    ("skipped", "causes"),
    [
        ((), {"tool-arguments", "text", "model"}),
        (("--skip-tool-processing",), {"text", "model"}),
        (("--skip-protocol-conversion",), {"tool-arguments", "model"}),
        (("--skip-alignment",), {"tool-arguments", "text"}),
    ],
)
def test_each_group_can_be_skipped(project, gateways, skipped, causes):
    down = lambda text: text.replace("42", "24").replace("welcome", "goodbye")  # noqa: E731
    gateways(old={"down": down}, new={"down": down, "up": replacing('"m"', '"other"')})
    _, layer = run(project, "--case", f"{CHAT}/text", "--case", f"{CHAT}/whole-call-stream", *skipped)
    assert {cause for _, cause in serious(layer)} == causes


def test_one_gateway_alone(project, gateways):
    gateways(new={"up": replacing("0.25", "1")})
    code, layer = run(project, "--protocol", MESSAGES, "--skip-tool-processing")
    assert (code, serious(layer), layer["agreement"]) == (2, [("fault", "parameter")], {})
    assert run(project, "--max-cases", "5")[1]["summary"]["cases"] == 5
    assert project.tiercel("parity", "run", "--skip-tool-processing", "--skip-protocol-conversion").code == 3


def test_harvesting_and_repairing_are_owed_only_where_the_config_says(project, gateways):
    cases = (
        "--case",
        f"{CHAT}/tagged-call",
        "--case",
        f"{CHAT}/trailing-comma",
        "--case",
        f"{CHAT}/no-call-id",
    )
    for config, causes in (
        ("harvests = true", {"harvesting"}),
        ("repairs = true", {"governance", "normalising"}),
    ):
        gateways(config, new={})
        assert {cause for _, cause in serious(run(project, *cases)[1])} == causes


def test_noise_is_learned_from_the_old_version_and_listed(project, gateways):
    numbers = itertools.count()
    noisy = {"down": lambda text: text.replace('"model"', f'"trace": "t{next(numbers)}", "model"')}
    gateways(old=noisy, new=noisy)
    code, layer = run(project, "--case", f"{CHAT}/text")
    assert (code, layer["ignored"]) == (0, [{"path": "final_response.trace", "times": 1, "why": "learned"}])
    gateways("learn_noise = false", old=noisy, new=noisy)
    assert run(project, "--case", f"{CHAT}/text")[0] == 2


def test_a_gateway_that_hangs_fails_its_case(project, gateways):
    over = threading.Event()
    gateways(
        'timeout = "2s"',
        new={"instead": lambda _, body: "hello" in body and over.wait(60) and (500, JSON, "")},
    )
    try:
        code, layer = run(project, "--case", f"{CHAT}/text")
    finally:
        over.set()
    assert (code, "nothing more came for 2 s" in layer["checks"][0]["message"]) == (1, True), layer


def test_own_cases(project, gateways):
    saved(
        project.root / "cases/seen.json", made(MESSAGES, stream=True, request=asking("Mine?"), text="Yours.")
    )
    own = """builtin_cases = false
    case_files = ["cases"]
    [[parity.case]]
    name = "seeded"
    request = { seed = 7, messages = [{ role = "user", content = "Roll." }] }
    reply = { text = "Four." }
    stream = false
    """
    gateways(own, new={"up": replacing('"seed"', '"sead"')})
    code, layer = run(project)
    assert code == 2
    assert sorted(check["id"] for check in layer["checks"]) == [
        f"{MESSAGES}/seeded",
        f"{MESSAGES}/seen-stream",
        f"{CHAT}/seeded: parameter at provider_request.seed",
        "openai-responses/seeded",
    ]


def test_record_keeps_no_secret_and_compare_reads_it(project, gateways):
    leaking = {
        "headers": {"x-api-key": "provider-key-1"},
        "down": replacing("Scripted", "provider-key-1 own-key-12"),
    }
    started = gateways(
        'api_key_env = "GATE"', old=leaking, new=leaking | {"up": replacing("librarian", "cook")}
    )
    cases = ("--case", f"{CHAT}/status-400", "--case", f"{CHAT}/system")
    for side in ("old", "new"):
        assert (
            project.tiercel("parity", "record", side, "--side", side, *cases, env={"GATE": "own-key-12"}).code
            == 0
        )
    assert started["old"].seen[0][1]["authorization"] == "Bearer own-key-12"
    text = (project.root / f"old/{CHAT}/status-400.json").read_text()
    assert ("*** *** error" in text, "header" in text, json.loads(text)["format"]) == (True, False, 1)
    (layer,) = project.tiercel("parity", "compare", "old", "new", "--json").json["layers"]
    assert serious(layer) == [("regression", "system-text")]
    assert project.tiercel("llm", "check", "old").code == 0


@pytest.mark.parametrize(
    ("config", "arguments", "code", "message"),
    [
        ("", (), 4, "name a gateway"),
        ('[parity]\nold = "v9"', (), 4, "not a service or a URL"),
        ("", ("--new", "http://127.0.0.1:1"), 4, "name the model"),
        ("", ("--new", "x", "--model", "m"), 4, "not a service or a URL"),
        ("", ("--new", "x", "--model", "m", "--protocol", "openai-chats"), 4, 'Did you mean "openai-chat"'),
        ("", ("--new", "x", "--model", "m", "--case", "openai-chat/txet"), 4, "no case"),
        ("", ("--new", "x", "--model", "m", "--case", "cut-strem"), 4, 'mean "openai-chat/cut-stream"'),
        ("", ("--time-tolerance", "soon"), 4, '"soon" is not a duration'),
        ('[parity]\ncase_files = ["."]', ("--new", "x", "--model", "m"), 4, "holds no .json file"),
        (
            '[parity]\nprotocols = ["openai-chat"]\n'
            'case = [{ name = "a", prompt = "b", reply = {}, protocol = "openai-responses" }]',
            ("--new", "x", "--model", "m"),
            4,
            "would never run",
        ),
        ('[service.s]\nrun = "exit 7"', ("--new", "s", "--model", "m"), 3, "exit 7"),
    ],
)
def test_what_cannot_run_says_why(project, config, arguments, code, message):
    project.config(config)
    outcome = project.tiercel("parity", "run", *arguments)
    assert (outcome.code, message in outcome.text) == (code, True), outcome


def test_a_key_that_is_also_a_word_of_the_protocol_changes_no_verdict(project, gateways):
    gateways('api_key_env = "GATE"\nheaders = { x-portkey-provider = "openai-chat" }', old={}, new={})
    options = {"env": {"GATE": "content"}}
    code, layer = run(project, "--case", f"{CHAT}/text", "--case", f"{MESSAGES}/text", **options)
    assert (code, layer["checks"][0]["id"]) == (0, f"{CHAT}/text")
    recorded = project.tiercel("parity", "record", "s", "--case", f"{MESSAGES}/text", **options)
    assert (recorded.code, "Masking secrets would change" in recorded.text) == (3, True)


def snapshots_in(folder):
    return {
        path.name: (path.read_bytes(), path.stat().st_ino) for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize(
    "answer",
    [(200, JSON, made(CHAT, text="cached").response_text), (404, JSON, '{"error": {"message": "no"}}')],
)
def test_a_recording_replaces_all_earlier_snapshots_or_none(project, gateways, answer):
    cases = ("--case", f"{CHAT}/text", "--case", f"{CHAT}/system")
    gateways(new={})
    assert project.tiercel("parity", "record", "s", *cases).code == 0
    before = snapshots_in(project.root / "s")
    gateways(new={"instead": lambda _, body: answer if "librarian" in body else None})
    outcome = project.tiercel("parity", "record", "s", *cases)
    assert (outcome.code, "s is unchanged" in outcome.text) == (3, True), outcome
    assert snapshots_in(project.root / "s") == before

    assert project.tiercel("parity", "record", "fresh", *cases).code == 3
    assert "text.json" in snapshots_in(project.root / "fresh")
    gateways(new={"down": replacing("assistant", "robot")})
    assert project.tiercel("parity", "record", "s", *cases).code == 0
    assert [b"robot" in data for data, _ in snapshots_in(project.root / "s").values()] == [True, True]


def test_random_ids_do_not_change_a_known_failure(project, gateways):
    def relabel(text):
        return re.sub(r'"id": ?"[^"]*"', lambda _: f'"id": "x_{secrets.token_urlsafe(12)}"', text)

    gateways(old={}, new={"down": relabel})
    cases = ("--protocol", "openai-responses", "--max-cases", "12")
    assert run(project, *cases)[0] == 1
    assert run(project, *cases, "--update-baseline")[0] == run(project, *cases)[0] == 0


def test_a_gateway_that_dies_of_the_last_case_replaces_no_snapshot(project):
    shutil.copytree(ROOT / "examples/gateway", project.root, dirs_exist_ok=True)
    record = ("parity", "record", "s", "--case", f"{MESSAGES}/system")
    assert project.tiercel(*record).code == 0
    before, source = snapshots_in(project.root / "s"), (project.root / "gateway.py").read_text()
    dying = '        if "librarian" in str(request):\n            __import__("os")._exit(9)\n'
    project.write("gateway.py", source.replace("        if self.path", f"{dying}        if self.path"))
    assert project.tiercel(*record).code != 0
    assert snapshots_in(project.root / "s") == before


def test_the_baseline_excuses_only_the_value_that_it_recorded(project, gateways):
    case, baseline = ("--case", f"{CHAT}/content-filter"), project.root / "tiercel-baseline.txt"
    wrong = {"down": replacing('"content_filter"', '"stop"')}
    gateways(old={}, new=wrong)
    assert run(project, *case, "--update-baseline")[0] == 0
    recorded = baseline.read_text()
    gateways(old=wrong, new=wrong)  # it has been released
    assert run(project, *case)[0] == 0
    gateways(old={}, new={"down": replacing('"content_filter"', '"length"')})
    outcome = project.tiercel("parity", "run", *case)
    assert (outcome.code, 'New: "length"' in outcome.stdout) == (2, True), outcome
    gateways(
        old={},
        new={"instead": lambda _, body: None if re.search("Say [0-9a-f]{16}", body) else (500, JSON, "{}")},
    )
    run(project, *case, "--update-baseline")
    assert set(recorded.splitlines()) < set(baseline.read_text().splitlines())


def test_a_gateway_that_crashes_is_named_with_its_case_or_waited_for(project):
    shutil.copytree(ROOT / "examples/gateway", project.root, dirs_exist_ok=True)
    source = (project.root / "gateway.py").read_text()
    dying = (
        '        if "librarian" in str(request):\n            __import__("os")._exit(9)\n        if self.path'
    )
    project.write("gateway.py", source.replace("        if self.path", dying))
    config = (
        '[parity]\nnew = "g"\nmodel = "m"\n[service.g]\nrun = "{python} gateway.py 1 {port} {mock_llm.url}"'
    )
    cases = [
        word for case in ("system", "inline-image", "turns") for word in ("--case", f"{MESSAGES}/{case}")
    ]
    project.config(config)
    outcome = project.tiercel("parity", "run", *cases)
    assert all(part in outcome.text for part in ("last case that it took", "restart = true", "service-g.log"))
    project.config(f"{config}\nrestart = true")
    code, layer = run(project, *cases)
    (group,) = layer["groups"]
    assert (code, layer["summary"]["cases"], group["cases"]) == (1, 3, [f"{MESSAGES}/system"])
    assert group["evidence"][-1].endswith("service-g.log")


def test_a_date_in_a_case_is_text(project, gateways):
    gateways('builtin_cases = false\ncase_files = ["it\'s 案例.toml"]', new={})
    project.write(
        "it's 案例.toml",
        """
        [[case]]
        name = 'a "b" 订单'
        request = { messages = [], metadata = { day = 2027-03-31 } }
        reply.tool_calls = [{ name = "book", arguments = { day = 2027-03-31 } }]
        """,
    )
    code, layer = run(project)
    assert (code, layer["summary"]["cases"]) == (0, 6)
