"""Whatever is brought gives a verdict or a message: mutated, empty, too large or too deep."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.limits import WINDOWS
from tests.llm.exchanges import (
    CALL,
    CHAT,
    MESSAGES,
    NAMES,
    RESPONSES,
    events,
    faults,
    made,
    saved,
    swapped,
    with_events,
    with_text,
)
from tests.parity.test_conversion import between, history
from tiercel.config.llm import Script
from tiercel.config.parity import Parity
from tiercel.core.errors import UsageError
from tiercel.core.validation import convert
from tiercel.llm.faults import CAUSES
from tiercel.llm.masking import masked
from tiercel.llm.protocols import PROTOCOLS
from tiercel.llm.reading import read
from tiercel.parity.cases import all_cases
from tiercel.parity.diff import Rules
from tiercel.parity.findings import judge
from tiercel.parity.snapshot import read_snapshots
from tiercel.parity.version_result import results_of

REPLY = {"text": "a b", "reasoning": "r", "signature": "s", "tool_calls": [CALL]}
SOUND = [made(name, stream=stream, request=history(), **REPLY) for name in NAMES for stream in (False, True)]
JUNK = st.sampled_from([None, True, 0, -1, 1.5, "", "x", "\ud83d", [], {}, [[]], [{}], {"type": []}])


def mutated(data, value):
    """With one value, somewhere inside, replaced."""
    if not (type(value) in (dict, list) and value and data.draw(st.integers(0, 5))):
        return data.draw(JUNK)
    step = data.draw(st.sampled_from(list(value) if type(value) is dict else range(len(value))))
    copy = value.copy()
    copy[step] = mutated(data, value[step])
    return copy


@given(st.sampled_from(SOUND), st.data())
def test_a_mutated_exchange_is_judged(sound, data):
    frames = events(sound) or [f"data: {sound.response_text}"]
    at = data.draw(st.sampled_from([at for at, frame in enumerate(frames) if "{" in frame]))
    head, _, body = frames[at].partition("data: ")
    body = json.dumps(mutated(data, json.loads(body)))
    frames[at] = f"{head}data: {body}"
    text = "".join(f"{frame}\n\n" for frame in frames) if events(sound) else body
    request = mutated(data, sound.request) if data.draw(st.booleans()) else None
    odd = msgspec.structs.replace(
        sound, response_text=text, request=request if type(request) is dict else sound.request
    )
    findings = judge("case", between(sound, sound), between(odd, sound), Rules(Parity())).findings
    assert {one.cause for one in (*faults(odd), *findings)} <= CAUSES.keys()
    assert "fix" not in {one.kind for one in findings}
    assert masked(odd).status == odd.status


@given(st.data())
def test_a_mutated_script_case_or_snapshot_is_taken_or_refused_by_name(tmp_path_factory, data):
    folder = tmp_path_factory.getbasetemp()
    script = {"reply": [REPLY | {"when": {"matches": "a"}, "pause": "1s", "split_bytes": [1]}]}
    case = {"name": "a", "request": SOUND[0].request, "reply": REPLY, "harvest": [CALL]}
    snapshot = msgspec.to_builtins(SOUND[0]) | {"category": "a", "upstream": [msgspec.to_builtins(SOUND[1])]}

    def cases():
        table = convert({"case": [mutated(data, case)], "builtin_cases": False}, Parity, "the case")
        all_cases(table, folder, list(PROTOCOLS.values()))

    def snapshots():
        (folder / "the case.json").write_text(json.dumps(mutated(data, snapshot)))
        results_of(*read_snapshots(*[str(folder / "the case.json")] * 2))

    refusals = []
    for attempt in (lambda: convert(mutated(data, script), Script, "the case"), cases, snapshots):
        try:
            attempt()
        except UsageError as error:
            refusals.append(str(error))
    assert [message for message in refusals if "the case" not in message] == []


def test_findings_of_the_fuzzer():
    odd = swapped(SOUND[1], '"finish_reason": null', '"logprobs": {"content": 1}', 1)
    assert [fault.cause for fault in faults(odd)] == ["malformed"]
    frames = events(SOUND[3])
    endless = faults(with_events(SOUND[3], [frames[0], *[frames[1]] * 5000]))
    assert (len(endless), endless[-1].message) == (202, "The stream has over 200 faults.")


def test_an_answer_that_has_not_ended_is_no_sound_one():
    blank = swapped(made(CHAT, text="a"), '"stop"', '""')
    waiting = swapped(made(RESPONSES, text="a"), '"completed"', '"in_progress"')
    assert [[fault.cause for fault in faults(one)] for one in (blank, waiting)] == [["stop-reason"]] * 2
    assert faults(msgspec.structs.replace(waiting, request=waiting.request | {"background": True})) == []


def test_of_a_signature_in_pieces_only_the_last_is_kept():
    frames = events(made(MESSAGES, stream=True, signature="seal"))
    frames[2:3] = [frames[2].replace("seal", piece) for piece in ("se", "al")]
    assert read(with_events(SOUND[3], frames)).answer.opaque_reasoning == ["al"]


def test_a_folder_is_read_whole_and_an_empty_one_is_no_pass(project):
    odd = "it's x" if WINDOWS else 'it\'s "x"'
    saved(project.root / odd / "订单.JSON", SOUND[0])
    project.write(f"{odd}/.cache/a.json", "{")
    project.write("empty/script.toml")
    outcome = project.tiercel("llm", "check", odd, "empty", "--json")
    verdicts = {name: check["verdict"] for name, check in outcome.checks.items()}
    assert verdicts == {f"{odd}/订单.JSON": "passed", "empty": "unproven"}
    assert project.tiercel("llm", "serve", "empty", "--reply", "a").code == 4
    assert "has no [[reply]]" in project.tiercel("llm", "serve", "empty/script.toml", "--reply", "a").text


def test_plugins_neither_shadow_each_other_nor_end_the_run(project):
    saved(
        project.root / "a.json",
        msgspec.structs.replace(swapped(SOUND[0], ': "tool_calls"', ': "tool_use"'), protocol="mine"),
    )
    start = "from tiercel.llm.plugins import *\nregister(CHAT.but(name='mine'))\n"
    project.write("one.py", f"{start}@rule()\ndef billed(reading): return 'First.'")
    project.write("two.py", f"{start}@rule('minor')\ndef billed(reading): pass")
    outcome = project.tiercel("llm", "check", "a.json", "--plugin", "one.py", "--plugin", "two.py", "--json")
    found = [(fault["cause"], fault["severity"]) for fault in outcome.checks["a.json"]["faults"]]
    assert found == [("stop-reason", "major"), ("rule:billed", "major")]
    project.write("one.py", "raise SystemExit(0)")
    assert project.tiercel("llm", "check", "a.json", "--plugin", "one.py").code == 4


def test_past_a_limit_a_file_is_refused_by_name(project):
    nested = json.loads("[" * 201 + "]" * 201)
    saved(project.root / "x/request.json", msgspec.structs.replace(SOUND[0], request={"a": nested}))
    saved(project.root / "x/answer.json", with_text(SOUND[0], json.dumps({"a": nested})))
    saved(project.root / "x/call.json", made(CHAT, tool_calls=[CALL | {"arguments": "[" * 99_999}]))
    for name in ("x/large.json", "large.toml"):
        with (project.root / name).open("wb") as file:
            file.truncate(1 << 31)
    for command in (("llm", "check", "x"), ("parity", "compare", "x", "x")):
        checks = project.tiercel(*command, "--json", memory_mb=300).checks
        assert len(checks) == 4
        for name, check in checks.items():
            limit = "64 MiB" if "large" in name else "200 levels"
            assert (check["verdict"], name in check["message"].replace("\\", "/")) == ("unproven", True)
            assert f"limit of {limit}" in check["message"]
    project.config('[parity]\nnew = "http://127.0.0.1:1"\nmodel = "m"\ncase_files = ["large.toml"]')
    for command, message in (
        (("llm", "serve", "large.toml"), "large.toml: is larger than the limit of 16 MiB"),
        (("llm", "serve", "x/answer.json"), "answer.json: is nested deeper"),
        (("parity", "run"), "large.toml: is larger than the limit of 16 MiB"),
    ):
        outcome = project.tiercel(*command, memory_mb=300)
        assert (outcome.code, message in outcome.text) == (4, True), outcome


@pytest.mark.parametrize("depth", [201, 99_999])
def test_the_scripted_model_refuses_a_body_that_is_too_deep(model, client, depth):
    model.reply("a")
    answer = client.post("/v1/responses", content='{"a": ' + "[" * depth + "]" * depth + "}")
    assert (answer.status_code, "limit of 200 levels" in model.unmatched[0].problem) == (400, True)
