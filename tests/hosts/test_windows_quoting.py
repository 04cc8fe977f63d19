"""The Windows command lines, read back by the rules in Microsoft's "Parsing C command-line arguments"."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiercel.core.errors import Unproven, UsageError
from tiercel.hosts.dialects import Windows, task_command_lines
from tiercel.shell.commands import CMD, to_argv

TEXT = st.text("ab \t\"\\%&|<>^()!;,='汉’")


def split(line):
    words, word, quoted = [], None, False
    for token in re.findall(r'\\*"+|.', line, re.DOTALL):
        if token in " \t" and not quoted:
            words, word = [*words, word], None
            continue
        word = word or ""
        slashes, quotes = token.count("\\"), token.count('"')
        if not quotes:
            word += token
            continue
        word += "\\" * (slashes // 2) + '"' * (slashes % 2)
        quotes -= slashes % 2
        while quotes:
            pair = quoted and quotes > 1
            word, quoted, quotes = word + '"' * pair, quoted if pair else not quoted, quotes - 1 - pair
    return [word for word in (*words, word) if word is not None]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('"a b c" d e', ["a b c", "d", "e"]),
        (r'"ab\"c" "\\" d', ['ab"c', "\\", "d"]),
        (r'a\\\b d"e f"g h', [r"a\\\b", "de fg", "h"]),
        (r"a\\\"b c d", [r"a\"b", "c", "d"]),
        (r'a\\\\"b c" d e', [r"a\\b c", "d", "e"]),
        ('a"b"" c d', ['ab" c d']),
    ],
)
def test_our_reader_agrees_with_microsofts_table(line, words):
    assert split(line) == words


@given(st.lists(TEXT, max_size=4))
def test_a_list_of_arguments_arrives_whole(arguments):
    assert split(Windows().program(["app.exe", *arguments])[1]) == arguments


@given(TEXT, st.sampled_from(["{v}", '"{v}"']))
def test_a_value_in_a_shell_line_is_inert_in_cmd_and_arrives_whole(value, place):
    program, line = Windows().program(to_argv(f"app {place} end", {"v": value}, shell=CMD))
    switches, _, command = line.partition(' "')
    command = command.removesuffix('"')  # all that /s does
    assert (program, switches) == ("cmd.exe", "/d /e:on /v:off /s /c")
    assert not set("".join(command.split('"')[::2])) & set("&|<>^()")
    assert "%" not in command.replace("%%cd:~,%", "")
    assert split(command.replace("%%cd:~,%", "%")) == ["app", value, "end"]


def test_a_line_break_is_refused():
    with pytest.raises(UsageError, match="line break"):
        CMD.quote("a\r\nb")


def test_the_task_is_one_off_interactive_and_names_its_script_whole():
    script = r"C:\Users\Test & Co\AppData\Local\Temp\tiercel-1\steps\1.1.ps1"
    create, run, delete = map(split, task_command_lines("t", script))
    assert [*create[:4], *create[5:]] == [
        "/Create",
        "/TN",
        "t",
        "/TR",
        "/SC",
        "ONCE",
        "/ST",
        "00:00",
        "/IT",
        "/F",
    ]
    assert split(create[4])[-2:] == ["-File", script]
    assert (run, delete) == (["/Run", "/TN", "t"], ["/Delete", "/TN", "t", "/F"])
    with pytest.raises(Unproven, match="short TEMP"):
        task_command_lines("t", "C:\\" + "x" * 200)
