"""What counts as a difference, and how much."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.llm.exchanges import CALL, CHAT, MESSAGES, NAMES, RESPONSES, asking, made, saved, swapped, without
from tests.parity.test_conversion import history, turns
from tiercel.config.parity import Parity
from tiercel.llm.form import Text, Tool, ToolCall, ToolResult
from tiercel.parity.diff import Diff, Rules
from tiercel.parity.findings import judge, noise_between
from tiercel.parity.snapshot import Snapshot
from tiercel.parity.version_result import result_of

USAGE = {"input": 9, "output": 3}


def side(exchange):
    return result_of(Snapshot(**msgspec.structs.asdict(exchange)))


def found(old, new, **table):
    outcome = judge("case", side(old), side(new), Rules(Parity(**table)))
    return [(finding.severity, finding.cause) for finding in outcome.findings]


def calling(name, arguments, **reply):
    return made(name, tool_calls=[{"name": "f", "arguments": arguments}], usage=USAGE, **reply)


def with_fields(name=CHAT, **fields):
    exchange = made(name, text="a")
    return msgspec.structs.replace(
        exchange, response_text=json.dumps(json.loads(exchange.response_text) | fields)
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"id": 42}, {}),
        ({"id": "a"}, {"id": "b"}),
        ({"created": 1}, {"created": 2}),
        ({"meta": {"version": 1}}, {"meta": {"version": 2}}),
        ({"due_at": 1_700_000_000}, {"due_at": 1_700_000_001}),
        ({"x": 0.1}, {"x": 0.100000001}),
        ({"x": [1]}, {"x": [True]}),
        ({"x": None}, {}),
        ({"x": 10**30}, {"x": 10**30 + 1}),
    ],
)
def test_no_rule_reaches_inside_arguments(name, stream, old, new):
    assert found(calling(name, old, stream=stream), calling(name, new, stream=stream)) == [
        ("critical", "tool-arguments")
    ]
    asked = (made(name, request=turns(ToolCall("a", "f", one)), usage=USAGE) for one in (old, new))
    assert found(*asked) == [("critical", "tool-arguments")]


@pytest.mark.parametrize("name", NAMES)
def test_nor_inside_schemas_and_results(name):
    schemas = (asking(tools=(Tool("f", "", {"properties": {"created": {"type": kind}}}),)) for kind in "ab")
    assert found(*(made(name, request=one) for one in schemas)) == [("critical", "tool-definition")]
    results = (turns(ToolCall("a", "f", {}), ToolResult("a", (Text(f'{{"id": {n}}}'),))) for n in (1, 2))
    assert found(*(made(name, request=one) for one in results)) == [("critical", "tool-result")]


@pytest.mark.parametrize("name", NAMES)
def test_chunks_spacing_key_order_and_ids_are_no_difference(name):
    old = calling(name, '{"a":1,"b":2.0}', stream=True, text="one two", request=history())
    new = calling(
        name, '{ "b": 2, "a": 1 }', stream=True, text="one two", chunk_size=1, request=history("x", "y", "xy")
    )
    assert found(old, swapped(swapped(new, "scripted-1", "other"), "call_1_1", "z")) == []


@pytest.mark.parametrize("name", NAMES)
def test_a_result_tied_to_the_wrong_call_shows(name):
    old = made(name, request=history())
    for wrong in (history("b", "a"), history("y", "x", "xy")):
        assert set(found(old, made(name, request=wrong))) == {("critical", "call-id")}


@pytest.mark.parametrize("name", NAMES)
def test_one_lost_message_is_one_difference(name):
    parts = Text("one"), ToolCall("a", "f", {}), ToolResult("a", (Text("two"),)), Text("three")
    old, new = (made(name, request=turns(*kept), usage=USAGE) for kept in (parts, parts[1:]))
    assert found(old, new) == [("critical", "text")]


def test_so_it_is_in_a_very_long_conversation():
    items = [{"text": str(number)} for number in range(3000)]
    for at in (0, 1500, 2999):
        (change,) = Diff(items, items[:at] + items[at + 1 :], Rules(Parity())).changes
        assert (change.place, change.old) == ((at,), items[at])


@pytest.mark.parametrize(
    ("old", "new", "table", "expected"),
    [
        ({"created": 1, "timestamp": "a", "request_id": "a"}, {"created": 99, "timestamp": "b"}, {}, None),
        (
            {"meta": {"version": "1", "buildTime": "a"}},
            {"meta": {"version": "2", "buildTime": "b"}},
            {},
            None,
        ),
        ({"version": "1"}, {"version": "2"}, {}, "major"),
        ({"provider": "a"}, {"provider": "b"}, {}, "major"),
        ({"provider": "a"}, {"provider": "b"}, {"ignore": ("provider",)}, None),
        ({"provider": "a"}, {}, {}, "major"),
        ({}, {"provider": "a"}, {}, "minor"),
        ({"model": "a"}, {"model": "b"}, {}, "major"),
        ({"created": 1}, {"created": 99}, {"keep": ("created",)}, "major"),
        ({"done_at": 1_700_000_000}, {"done_at": 1_700_000_005}, {}, None),
        ({"done_at": 1_700_000_000}, {"done_at": 1_700_000_006}, {}, "major"),
        ({"done_at": 1_700_000_000}, {"done_at": 1_700_000_006}, {"time_tolerance": 10}, None),
        ({"done_at": 1_700_000_000}, {"done_at": 1_700_000_060}, {"time_tolerance": "1m"}, None),
        ({"done_at": 1_700_000_000}, {"done_at": 1_700_000_001}, {"time_tolerance": 0}, "major"),
        ({"doneAt": 1_700_000_000_000}, {"doneAt": 1_700_000_004_000}, {}, None),
        ({"done_at": "2026-01-01T00:00:00Z"}, {"done_at": "2026-01-01T01:00:04+01:00"}, {}, None),
        ({"seed": 1_700_000_000}, {"seed": 1_700_000_001}, {}, "major"),
        ({"cost": 0.1}, {"cost": 0.1000004}, {}, None),
        ({"cost": 0.1}, {"cost": 0.100001}, {}, "major"),
        ({"cost": 0.1}, {"cost": 0.101}, {"decimals": 2}, None),
        ({"flag": 1}, {"flag": True}, {}, "major"),
        ({"id": "a"}, {"id": "b"}, {"relabel_ids": False}, "major"),
        ({"system_fingerprint": "a"}, {"system_fingerprint": "b"}, {}, "minor"),
        ({"note": None}, {}, {}, "minor"),
    ],
)
def test_rules_and_tolerances(old, new, table, expected):
    assert {severity for severity, _ in found(with_fields(**old), with_fields(**new), **table)} == {
        expected
    } - {None}


@pytest.mark.parametrize("rule", ["finish_reason", "choices.finish_reason", "stop", "final_response.stop"])
def test_a_rule_may_name_the_wire_or_the_report(rule):
    old, new = made(CHAT, text="a"), swapped(made(CHAT, text="a", stop="length"), '"m"', '"n"')
    assert found(old, new, ignore=(rule,)) == [("major", "model")]


def test_another_spelling_is_minor():
    old = made(MESSAGES, text="a")
    spelled = old.request | {"messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]}
    assert found(old, msgspec.structs.replace(old, request=spelled)) == [("minor", "cosmetic")]


def test_what_is_not_modelled_is_compared():
    old, new = (
        with_fields(RESPONSES, output=[{"type": "web_search_call", "action": {"id": n}}]) for n in (1, 2)
    )
    assert found(old, new) == [("critical", "content")]


def test_a_cache_mark_inside_a_result_and_the_status_of_an_item_are_compared():
    marked = Text("a", extra={"cache_control": {"type": "ephemeral"}})
    old, new = (turns(ToolCall("a", "f", {}), ToolResult("a", (one,))) for one in (marked, Text("a")))
    assert found(made(MESSAGES, request=old), made(MESSAGES, request=new)) == [("major", "other-field")]
    whole = made(RESPONSES, text="a")
    broken_off = swapped(whole, '"completed", "type"', '"incomplete", "type"')
    assert found(whole, broken_off) == [("major", "other-field")]


def test_an_error_for_an_answer_is_critical_and_another_status_major():
    assert found(made(CHAT, text="a"), made(CHAT, status=500)) == [("critical", "refused")]
    assert ("major", "error-status") in found(made(CHAT, status=429), made(CHAT, status=500))


def test_arguments_are_never_noise():
    first, second = (side(calling(CHAT, {"n": n})) for n in (1, 2))
    assert noise_between("case", first, second, Rules(Parity())) == set()


KEYS = st.sampled_from(["a", "id", "created", "done_at", "arguments"])
LEAVES = st.sampled_from([None, True, False, 0, 1, 1.5, "", "1"])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2), max_leaves=4
)


@given(VALUES, VALUES)
def test_inside_a_schema_only_equal_values_agree(old, new):
    changes = Diff({"schema": old}, {"schema": new}, Rules(Parity())).changes
    assert bool(changes) == (json.dumps(old, sort_keys=True) != json.dumps(new, sort_keys=True))


def compared(project, old, new, *arguments):
    for folder, exchange in (("old", old), ("new", new)):
        saved(project.root / folder / "deep/a.json", exchange)
    return project.tiercel("parity", "compare", "old", "new", "--json", *arguments)


SOUND = made(MESSAGES, stream=True, text="one two", tool_calls=[CALL], usage=USAGE)
CALL_LOST = made(MESSAGES, stream=True, text="one two", stop="tool_calls", usage=USAGE)
CUT = without(SOUND, "message_stop")
STOPPED = swapped(SOUND, '"stop_reason": "tool_use"', '"stop_reason": "end_turn"')


@pytest.mark.parametrize(
    ("old", "new", "code", "kinds"),
    [
        (SOUND, SOUND, 0, set()),
        (SOUND, swapped(SOUND, "two", "2"), 1, {"difference"}),
        (SOUND, STOPPED, 2, {"regression"}),
        (STOPPED, STOPPED, 2, {"shared"}),
        (STOPPED, SOUND, 0, {"fix"}),
        (STOPPED, swapped(SOUND, "two", "2"), 1, {"fix", "difference"}),
        (SOUND, CUT, 1, {"regression"}),
        (CUT, SOUND, 0, {"fix"}),
        (SOUND, CALL_LOST, 1, {"regression"}),
        (CALL_LOST, SOUND, 0, {"fix"}),
    ],
    ids=range(10),
)
def test_exit_codes(project, old, new, code, kinds):
    outcome = compared(project, old, new)
    assert (outcome.code, outcome.json["verdict"]) == (code, "failed" if code else "passed")
    assert {group["kind"] for group in outcome.layers["parity compare"]["groups"]} == kinds


def test_no_partner_no_sense_and_no_snapshot_are_never_a_pass(project):
    (project.root / "empty").mkdir()
    assert project.tiercel("parity", "compare", "empty", "empty").code == 3
    assert project.tiercel("parity", "compare", "empty", "absent").code == 4
    assert compared(project, made(CHAT, status=404), made(CHAT, status=404)).code == 3
    assert project.tiercel("parity", "compare", "old").code == 4
    saved(project.root / "old/alone.json", SOUND)
    for folder in ("old", "new"):
        project.write(f"{folder}/torn.json", "{")
        project.write(f"{folder}/other.json", "{}")
        project.write(f"{folder}/nested.json", "[" * 99_999)
    outcome = compared(project, SOUND, SOUND)
    assert outcome.code == 3
    assert [name for name, check in outcome.checks.items() if check["verdict"] == "passed"] == ["deep/a.json"]
    assert "no partner in new" in outcome.checks["alone.json"]["message"]


def test_a_file_as_windows_saves_it(project):
    text = saved(project.root / "a.json", SOUND).read_text()
    project.write("b.json", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert project.tiercel("parity", "compare", "a.json", "b.json").code == 0


def test_noise_from_a_second_recording_and_a_secret_in_a_value(project):
    saved(project.root / "again/deep/a.json", with_fields(trace="c"))
    old, new = with_fields(trace="a"), with_fields(trace="x" * 150 + "hunter2hunter2")
    outcome = compared(project, old, new)
    assert outcome.code == 2
    assert (
        "hunter2"
        not in project.tiercel(
            "parity", "compare", "old", "new", "--json", env={"A_KEY": "hunter2hunter2"}
        ).text
    )
    assert compared(project, old, new, "--again", "again").code == 0


def test_real_exchanges_agree_with_themselves(project, shared_data):
    folder = shared_data / "llm-exchanges"
    for file in folder.glob("*.json"):
        project.write(file.name, json.dumps(json.loads(file.read_bytes()), sort_keys=True))
    outcome = project.tiercel("parity", "compare", folder, ".", "--json")
    assert (outcome.code, len(outcome.checks), outcome.layers["parity compare"]["groups"]) == (0, 60, [])
